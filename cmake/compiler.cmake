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
