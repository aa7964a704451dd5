# Defines the libraries: minigpt, and the optional ones that stand on it, such as minigpt-opencl.

# minigpt_add_library(NAME DESCRIPTION)
#
# Makes NAME_objects, which takes the sources, and from it libNAME.so (NAME_shared) and libNAME.a (NAME_static).
# Users link minigpt::NAME, minigpt::NAME-shared or minigpt::NAME-static.
function(minigpt_add_library name description)
  add_library(${name}_objects OBJECT)
  set_target_properties(${name}_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden MINIGPT_DESCRIPTION "${description}")
  target_include_directories(${name}_objects PRIVATE ${minigpt_SOURCE_DIR}/include ${minigpt_SOURCE_DIR}/lib)
  # Lets the library inline its own public functions.
  target_compile_options(${name}_objects PRIVATE -fno-semantic-interposition)
  set_property(GLOBAL APPEND PROPERTY MINIGPT_LIBRARIES ${name})

  foreach(kind shared static)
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

  # Before 1.0 a minor version may change the ABI.
  set_target_properties(${name}_shared PROPERTIES
    VERSION ${minigpt_VERSION} SOVERSION ${minigpt_VERSION_MAJOR}.${minigpt_VERSION_MINOR} INSTALL_RPATH "$ORIGIN")
  if(NOT APPLE)
    target_link_options(${name}_shared PRIVATE
      LINKER:--version-script=${minigpt_SOURCE_DIR}/cmake/exports.map LINKER:-Bsymbolic-functions)
  endif()

  if(PROJECT_IS_TOP_LEVEL OR BUILD_SHARED_LIBS)
    add_library(minigpt::${name} ALIAS ${name}_shared)
  else()
    add_library(minigpt::${name} ALIAS ${name}_static)
  endif()
endfunction()

# minigpt_link(NAME ITEM...): library NAME needs these linker flags or library files.
function(minigpt_link name)
  target_link_libraries(${name}_shared PRIVATE ${ARGN})
  target_link_libraries(${name}_static PRIVATE ${ARGN})
  set_property(TARGET ${name}_objects APPEND PROPERTY MINIGPT_LINK_ITEMS ${ARGN})
endfunction()

# minigpt_use_package(PKG_CONFIG_NAME [NAME]): library NAME, by default minigpt, needs this package.
function(minigpt_use_package package)
  set(name minigpt)
  if(ARGN)
    set(name ${ARGN})
  endif()
  if(NOT TARGET PkgConfig::minigpt_${package})
    pkg_check_modules(minigpt_${package} REQUIRED IMPORTED_TARGET GLOBAL ${package})
  endif()
  foreach(kind objects shared static)
    target_link_libraries(${name}_${kind} PRIVATE PkgConfig::minigpt_${package})
  endforeach()
  set_property(TARGET ${name}_objects APPEND PROPERTY MINIGPT_PACKAGES ${package})
endfunction()
