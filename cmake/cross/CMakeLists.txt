# Builds static copies of the dependencies, from the sources that scripts/cross has unpacked into SOURCES.
# Their own builds spend most of their time probing the compiler, which each platform would have to repeat.
cmake_minimum_required(VERSION 3.21)
project(dependencies LANGUAGES C)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-w -ffunction-sections -fdata-sections)
include_directories(${PROJECT_BINARY_DIR})

# add_dependency(NAME HEADERS ... SOURCES ... DEFINITIONS ...), unless it is installed already.
function(add_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "" "HEADERS;SOURCES;DEFINITIONS")
  if(NOT EXISTS ${CMAKE_INSTALL_PREFIX}/lib/lib${name}.a)
    add_library(${name} STATIC ${its_SOURCES})
    target_compile_definitions(${name} PRIVATE ${its_DEFINITIONS})
    install(TARGETS ${name} DESTINATION lib)
    install(FILES ${its_HEADERS} DESTINATION include)
  endif()
endfunction()

add_dependency(csv HEADERS ${SOURCES}/libcsv/csv.h SOURCES ${SOURCES}/libcsv/libcsv.c)
add_dependency(xxhash HEADERS ${SOURCES}/xxhash/xxhash.h SOURCES ${SOURCES}/xxhash/xxhash.c)
add_dependency(utf8proc HEADERS ${SOURCES}/utf8proc/utf8proc.h SOURCES ${SOURCES}/utf8proc/utf8proc.c
  DEFINITIONS UTF8PROC_STATIC)

set(json_inline inline)
foreach(feature long_long localeconv atomic_builtins sync_builtins)
  set(json_have_${feature} 1)
endforeach()
configure_file(${SOURCES}/jansson/src/jansson_config.h.in jansson_config.h @ONLY)
file(TOUCH ${PROJECT_BINARY_DIR}/jansson_private_config.h)
file(GLOB jansson ${SOURCES}/jansson/src/*.c)
add_dependency(jansson HEADERS ${SOURCES}/jansson/src/jansson.h ${PROJECT_BINARY_DIR}/jansson_config.h SOURCES ${jansson}
  DEFINITIONS HAVE_STDINT_H HAVE_UNISTD_H HAVE_FCNTL_H HAVE_SYS_TIME_H HAVE_GETTIMEOFDAY HAVE_GETPID HAVE_OPEN HAVE_CLOSE
    HAVE_READ HAVE_ATOMIC_BUILTINS USE_URANDOM)

configure_file(${SOURCES}/pcre2/src/config.h.generic config.h COPYONLY)
configure_file(${SOURCES}/pcre2/src/pcre2.h.generic pcre2.h COPYONLY)
configure_file(${SOURCES}/pcre2/src/pcre2_chartables.c.dist pcre2_chartables.c COPYONLY)
file(GLOB pcre2 ${SOURCES}/pcre2/src/pcre2_*.c)
list(FILTER pcre2 EXCLUDE REGEX "_(dftables|fuzzsupport|jit_match|jit_misc|jit_test|printint|ucptables)\\.c$")
include_directories(${SOURCES}/pcre2/src)
add_dependency(pcre2-8 HEADERS ${PROJECT_BINARY_DIR}/pcre2.h SOURCES ${pcre2} ${PROJECT_BINARY_DIR}/pcre2_chartables.c
  DEFINITIONS HAVE_CONFIG_H HAVE_MEMMOVE PCRE2_CODE_UNIT_WIDTH=8 PCRE2_STATIC SUPPORT_UNICODE
    $<$<PLATFORM_ID:Linux>:SUPPORT_JIT>)

include_directories(${SOURCES}/cmocka/include)
add_dependency(cmocka HEADERS ${SOURCES}/cmocka/include/cmocka.h SOURCES ${SOURCES}/cmocka/src/cmocka.c
  DEFINITIONS HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H HAVE_SNPRINTF HAVE_VSNPRINTF HAVE_GCC_THREAD_LOCAL_STORAGE
    $<$<PLATFORM_ID:Emscripten>:_UINTPTR_T>)

# macOS has this library, and zig has only its header. The linker needs no more than the names that it exports.
if(APPLE)
  file(WRITE ${PROJECT_BINARY_DIR}/libiconv.tbd "--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/usr/lib/libiconv.2.dylib'
current-version: 7
compatibility-version: 7
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ _iconv, _iconv_close, _iconv_open ]
...
")
  install(FILES ${PROJECT_BINARY_DIR}/libiconv.tbd DESTINATION lib)
endif()
