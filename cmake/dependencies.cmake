# Finds the libraries that libminigpt stands on. It is installed too, for programs that link statically.

cmake_policy(VERSION 3.21)
find_package(PkgConfig QUIET)

# minigpt_find_dependency(NAME): makes the target MinigptDependency::NAME if it finds the library that pkg-config calls
# NAME. It asks pkg-config, then the library's own CMake package, and then looks for its header and its file.
# The property MINIGPT_STATIC_FLAGS of that target has the flags for linking statically.
function(minigpt_find_dependency name)
  set(target MinigptDependency::${name})
  if(TARGET ${target})
    return()
  endif()

  # The header, the library, and then the arguments for find_package and the target that it makes.
  set(about_cmocka cmocka.h cmocka "cmocka" cmocka::cmocka)
  set(about_jansson jansson.h jansson "jansson" jansson::jansson)
  set(about_libcsv csv.h csv "" "")
  set(about_libpcre2-8 pcre2.h pcre2-8 "PCRE2 COMPONENTS 8BIT" PCRE2::8BIT)
  set(about_libutf8proc utf8proc.h utf8proc "utf8proc" utf8proc::utf8proc)
  set(about_libxxhash xxhash.h xxhash "xxHash" xxHash::xxhash)
  set(about_openblas cblas.h openblas "OpenBLAS" OpenBLAS::OpenBLAS)

  if(PKG_CONFIG_FOUND)
    pkg_check_modules(minigpt_${name} QUIET IMPORTED_TARGET GLOBAL ${name})
  endif()
  if(TARGET PkgConfig::minigpt_${name})
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES PkgConfig::minigpt_${name}
      MINIGPT_STATIC_FLAGS "${minigpt_${name}_STATIC_LDFLAGS}" MINIGPT_FOUND_BY pkg-config)
  elseif(DEFINED about_${name})
    minigpt_find_without_pkg_config(${name} "${about_${name}}")
  endif()
endfunction()

function(minigpt_find_without_pkg_config name about)
  set(target MinigptDependency::${name})
  list(POP_FRONT about header library package packaged_target)
  if(package AND NOT TARGET ${packaged_target})
    separate_arguments(package)
    find_package(${package} CONFIG QUIET)
  endif()
  find_path(MINIGPT_${name}_HEADERS ${header} PATH_SUFFIXES ${library})
  find_library(MINIGPT_${name}_LIBRARY ${library})
  mark_as_advanced(MINIGPT_${name}_HEADERS MINIGPT_${name}_LIBRARY)

  # Naming the library by flags keeps the paths that the linker knows out of the installed .pc file.
  set(flags -l${library})
  get_filename_component(folder "${MINIGPT_${name}_LIBRARY}" DIRECTORY)
  if(MINIGPT_${name}_LIBRARY AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(PREPEND flags -L${folder})
  endif()

  if(package AND TARGET ${packaged_target})
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES ${packaged_target}
      MINIGPT_STATIC_FLAGS "${flags}" MINIGPT_FOUND_BY "its CMake package")
  elseif(MINIGPT_${name}_HEADERS AND MINIGPT_${name}_LIBRARY)
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    # Without these definitions, two of the headers would suit only a DLL on Windows. With them they suit both kinds.
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES ${MINIGPT_${name}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${MINIGPT_${name}_HEADERS} INTERFACE_COMPILE_DEFINITIONS "PCRE2_STATIC;UTF8PROC_STATIC"
      MINIGPT_STATIC_FLAGS "${flags}" MINIGPT_FOUND_BY "its files")
  endif()
endfunction()
