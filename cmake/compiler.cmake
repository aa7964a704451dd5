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

if(UNIX AND NOT APPLE AND NOT EMSCRIPTEN)
  set(MINIGPT_ELF ON)
endif()

# CMake learns that macOS has run paths only by asking a Mac for its version.
if(APPLE AND CMAKE_CROSSCOMPILING)
  set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
  set(CMAKE_EXECUTABLE_RUNTIME_C_FLAG -Wl,-rpath,)
endif()

# Strict C11 hides the system's functions on Linux. On macOS and the BSDs, it is asking for POSIX that hides some.
if(NOT APPLE AND NOT CMAKE_SYSTEM_NAME MATCHES BSD)
  add_compile_definitions(_POSIX_C_SOURCE=200809L)
endif()

if(WIN32)
  # MinGW's own printf knows all of C11's formats.
  add_compile_definitions(__USE_MINGW_ANSI_STDIO=1 _FILE_OFFSET_BITS=64)
  # gcc aligns the stack of Windows to 16 bytes only, and yet keeps wider vectors on it.
  add_compile_options($<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
  if(PROJECT_IS_TOP_LEVEL)
    # Windows has no run path: a program finds its DLL in its own folder.
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  endif()
elseif(EMSCRIPTEN)
  add_compile_options(-msimd128)
  add_link_options(-sALLOW_MEMORY_GROWTH -sSTACK_SIZE=2MB)
  # Every program but the web page is for node, and sees the machine's files.
  add_link_options("$<$<NOT:$<BOOL:$<TARGET_PROPERTY:MINIGPT_FOR_BROWSER>>>:-sNODERAWFS;-sEXIT_RUNTIME>")
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion)
# Named constants are enumerators here, and it is no fault to compute with one.
add_compile_options($<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-enum-float-conversion>)
if(WIN32)
  add_compile_options(-Wno-float-conversion) # MinGW's isnan and isfinite set it off.
endif()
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
if(PROJECT_IS_TOP_LEVEL AND MINIGPT_ELF)
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  set(is_for_build_folder "$<NOT:$<BOOL:$<TARGET_PROPERTY:BUILD_WITH_INSTALL_RPATH>>>")
  add_link_options("$<$<AND:${is_program},${is_for_build_folder}>:LINKER:--disable-new-dtags>")
endif()
