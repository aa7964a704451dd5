# Defines the libraries: minigpt, and the optional ones that stand on it, such as minigpt-opencl.

set(MINIGPT_LIBRARY_KINDS shared static)
if(EMSCRIPTEN OR NOT MINIGPT_SHARED)
  set(MINIGPT_LIBRARY_KINDS static)
endif()

# What a run path calls the folder of the file that holds it.
set(MINIGPT_ORIGIN "$ORIGIN")
if(APPLE)
  set(MINIGPT_ORIGIN @loader_path)
endif()

# The file that has the threads of core/os.h.
set(MINIGPT_THREADS_SOURCE ${minigpt_SOURCE_DIR}/lib/core/posix/threads.c)
if(NOT MINIGPT_THREADS)
  set(MINIGPT_THREADS_SOURCE ${minigpt_SOURCE_DIR}/lib/core/no_threads/threads.c)
elseif(WIN32)
  set(MINIGPT_THREADS_SOURCE ${minigpt_SOURCE_DIR}/lib/core/windows/threads.c)
endif()

# minigpt_add_library(NAME DESCRIPTION)
#
# Makes NAME_objects, which takes the sources, and from it libNAME.so (NAME_shared) and libNAME.a (NAME_static).
# Users link minigpt::NAME, minigpt::NAME-shared or minigpt::NAME-static.
function(minigpt_add_library name description)
  add_library(${name}_objects OBJECT)
  set_target_properties(${name}_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden MINIGPT_DESCRIPTION "${description}")
  target_include_directories(${name}_objects PRIVATE ${minigpt_SOURCE_DIR}/include ${minigpt_SOURCE_DIR}/lib)
  # With a section for each function, the linker can leave out of a static program whatever it does not call.
  target_compile_options(${name}_objects PRIVATE -ffunction-sections -fdata-sections)
  if(MINIGPT_ELF)
    # Lets the library inline its own public functions.
    target_compile_options(${name}_objects PRIVATE -fno-semantic-interposition)
  endif()
  # A shared library hides its internal functions from the others, so each has its own copy of these.
  target_sources(${name}_objects PRIVATE ${MINIGPT_THREADS_SOURCE})
  if(NOT MINIGPT_THREADS)
    target_compile_definitions(${name}_objects PRIVATE MINIGPT_NO_THREADS)
  endif()
  set_property(GLOBAL APPEND PROPERTY MINIGPT_LIBRARIES ${name})

  foreach(kind IN LISTS MINIGPT_LIBRARY_KINDS)
    string(TOUPPER ${kind} type)
    add_library(${name}_${kind} ${type} $<TARGET_OBJECTS:${name}_objects>)
    add_library(minigpt::${name}-${kind} ALIAS ${name}_${kind})
    set_target_properties(${name}_${kind} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name}-${kind} LINKER_LANGUAGE C
      LIBRARY_OUTPUT_DIRECTORY ${minigpt_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${minigpt_BINARY_DIR}/lib)
    target_include_directories(${name}_${kind} INTERFACE
      $<BUILD_INTERFACE:${minigpt_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    if(NOT name STREQUAL minigpt)
      target_link_libraries(${name}_${kind} PUBLIC minigpt_${kind})
    endif()
  endforeach()

  if(TARGET ${name}_shared)
    minigpt_set_exports(${name}_shared)
  endif()

  if(TARGET ${name}_shared AND (PROJECT_IS_TOP_LEVEL OR BUILD_SHARED_LIBS))
    add_library(minigpt::${name} ALIAS ${name}_shared)
  else()
    add_library(minigpt::${name} ALIAS ${name}_static)
  endif()
endfunction()

function(minigpt_set_exports library)
  # Before 1.0 a minor version may change the ABI.
  set_target_properties(${library} PROPERTIES VERSION ${minigpt_VERSION}
    SOVERSION ${minigpt_VERSION_MAJOR}.${minigpt_VERSION_MINOR} INSTALL_RPATH "${MINIGPT_ORIGIN}")
  if(NOT APPLE)
    target_link_options(${library} PRIVATE LINKER:--version-script=${minigpt_SOURCE_DIR}/cmake/exports.map)
  endif()
  if(MINIGPT_ELF)
    include(CheckLinkerFlag)
    check_linker_flag(C LINKER:-Bsymbolic-functions MINIGPT_HAS_SYMBOLIC_FUNCTIONS)
  endif()
  if(MINIGPT_HAS_SYMBOLIC_FUNCTIONS)
    target_link_options(${library} PRIVATE LINKER:-Bsymbolic-functions)
  endif()
endfunction()

# minigpt_link(NAME ITEM...): library NAME needs these linker flags or library files.
function(minigpt_link name)
  foreach(kind IN LISTS MINIGPT_LIBRARY_KINDS)
    target_link_libraries(${name}_${kind} PRIVATE ${ARGN})
  endforeach()
  set_property(TARGET ${name}_objects APPEND PROPERTY MINIGPT_LINK_ITEMS ${ARGN})
endfunction()

# minigpt_use_package(PKG_CONFIG_NAME [NAME]): library NAME, by default minigpt, needs this package.
function(minigpt_use_package package)
  set(name minigpt)
  if(ARGN)
    set(name ${ARGN})
  endif()
  minigpt_find_dependency(${package})
  if(NOT TARGET MinigptDependency::${package})
    message(FATAL_ERROR "${name} needs ${package} and its headers. Install them, or name their folder in "
      "CMAKE_PREFIX_PATH; docs/building.md lists the dependencies, and the options that do without some.")
  endif()
  get_property(found_by TARGET MinigptDependency::${package} PROPERTY MINIGPT_FOUND_BY)
  message(STATUS "${name}: found ${package} through ${found_by}")
  foreach(kind objects ${MINIGPT_LIBRARY_KINDS})
    target_link_libraries(${name}_${kind} PRIVATE MinigptDependency::${package})
  endforeach()
  set_property(TARGET ${name}_objects APPEND PROPERTY MINIGPT_PACKAGES ${package})
endfunction()
