# How everything in this project is compiled. Nothing here reaches a parent project.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
  endif()
endif()

# A parent project that names no build type would otherwise get kernels that are many times slower.
add_compile_options($<$<CONFIG:>:-O3>)

add_compile_definitions(_POSIX_C_SOURCE=200809L)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion)
if(MINIGPT_WERROR)
  add_compile_options(-Werror)
endif()

if(MINIGPT_SANITIZE)
  add_compile_options(-fsanitize=${MINIGPT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${MINIGPT_SANITIZE})
endif()
if(MINIGPT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Programs in the build folder must use the library beside them, even when LD_LIBRARY_PATH leads to an installed copy.
# The loader puts DT_RPATH before that variable, and the usual DT_RUNPATH after it.
if(PROJECT_IS_TOP_LEVEL AND UNIX AND NOT APPLE)
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  set(is_for_build_folder "$<NOT:$<BOOL:$<TARGET_PROPERTY:BUILD_WITH_INSTALL_RPATH>>>")
  add_link_options("$<$<AND:${is_program},${is_for_build_folder}>:LINKER:--disable-new-dtags>")
endif()
