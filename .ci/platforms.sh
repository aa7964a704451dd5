# shellcheck shell=bash
# The stages for other platforms. .ci/run sources this.

# configure_cross PLATFORM OPTIMISATION OPTION...: as `configure`. These checks spend more on compiling than on running.
configure_cross() {
    BUILD_DIR=build-ci/$1
    MINIGPT_BUILD_DIR=$BUILD_DIR MINIGPT_DEPENDENCY_OPTIMISATION=$2 scripts/cross "$1" -DMINIGPT_WERROR=ON \
        -DCMAKE_C_FLAGS_RELEASE="$2" "${@:3}"
}

# The other platforms' results are compared with this command's. After the test stage there is nothing to build.
NATIVE_COMMAND=$PWD/build-ci/gcc/examples/minigpt
build_native_command() {
    configure gcc
    build minigpt_cli
}

# The command of each platform that this run has built so far, quoted as for a shell.
COMMANDS=("${NATIVE_COMMAND@Q}")

# test_platform NAME [EMULATOR...] COMMAND. The platforms that came before also open this one's model.
test_platform() {
    local command=("${@:2}")
    local labels=slow names='^ops_.*(_tiles_|_on_42$)' # These differ from the rest only in how they call BLAS.
    if [[ $1 != musl ]]; then
        labels+='|native'
        names+='|^(train_faults|series_(learner|forecaster))$' # These pass, but would double the time.
    fi
    [[ $1 != wasm ]] || names+='|^generation_(pattern|schema)$' # So would these, where PCRE2 has no JIT.
    run_tests -LE "$labels" -E "$names" | grep -v Disabled
    python3 tests/platforms/test_command.py "$1" "$NATIVE_COMMAND" "${command[@]}"
    COMMANDS+=("${command[*]@Q}")
    python3 tests/platforms/test_same_text.py "${COMMANDS[@]}"
}

# clang in MSVC's place: it defines that compiler's macros, and here it takes none of GNU's extensions.
check_headers_for_msvc() {
    local header
    for header in include/minigpt/*.h; do
        [[ $header != */mpi.h ]] || continue
        clang --target=x86_64-pc-windows-msvc -ffreestanding -fsyntax-only -Iinclude -std=c11 -Wall -Wpedantic -Wvla -Werror \
            -Wno-unused-function -D__attribute__='not in MSVC' -Wno-keyword-macro -x c "$header"
    done
}

# Without a server that stays, each program would start all of Windows, and hold the pipes of its test open.
start_wine() {
    export WINEPREFIX=$HOME/.cache/minigpt/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    mkdir -p "$WINEPREFIX"
    trap 'wineserver -k || true' EXIT
    wineserver -k || true
    wineserver -w
    wineserver -p
    LC_ALL=C.UTF-8 wineboot --init &>"$BUILD_DIR/wineboot.log" </dev/null
}

stage_windows() {
    install_packages wine wine64
    check_headers_for_msvc
    build_native_command
    configure_cross windows -O1
    cmake "$BUILD_DIR" | sed -n 's/.* found \(.*\) through its CMake package$/\1/p' | sort -u |
        diff - <(printf '%s\n' jansson libpcre2-8 libxxhash)
    # windows.h makes macros of common words, such as near, small and min.
    x86_64-w64-mingw32-gcc-win32 -fsyntax-only -Iinclude -Werror -include windows.h -x c include/minigpt/minigpt.h
    build
    x86_64-w64-mingw32-objdump -p "$BUILD_DIR/examples/libminigpt.dll" | sed -n 's/^\t\[ *[0-9]*\] \(\w*\)$/\1/p' |
        cut -c1-5 | sort -u | diff - <(echo mgpt_)
    start_wine
    # The locale tells wine that the names of files are UTF-8.
    LC_ALL=C.UTF-8 test_platform windows env LC_ALL=C.UTF-8 wine "$PWD/$BUILD_DIR/examples/minigpt.exe"
}

stage_wasm() {
    install_packages chromium
    build_native_command
    configure_cross wasm -O1
    local tools=$HOME/.cache/minigpt/emscripten/bin
    PATH=$tools:$PATH build # emcc is a script, and its own Python starts faster than one behind a version manager.
    test_platform wasm "$tools/node" "$PWD/$BUILD_DIR/examples/minigpt.js"
    python3 tests/platforms/test_web_page.py "$BUILD_DIR/examples/web/index.html" "$NATIVE_COMMAND"
}

# Nothing here can run these, so the check is that they link, and that an installed command would find its library.
stage_macos() {
    install_packages llvm
    local platform run_path
    for platform in {x86_64,aarch64}-{macos,freebsd}; do
        configure_cross "$platform" -O0 -DMINIGPT_TESTS=OFF
        build minigpt_cli_installed name_generator
        [[ $platform == *-macos ]] && run_path='path @loader_path/../lib' || run_path='$ORIGIN/../lib'
        llvm-objdump --private-headers "$BUILD_DIR/cli/to_install/minigpt" | grep -F "$run_path" >/dev/null
    done
}

# It also stands for the builds with no shared library. Threads get musl's own small stack, which zig would enlarge.
stage_musl() {
    build_native_command
    configure_cross x86_64-linux-musl -O1 -DMINIGPT_SHARED=OFF -DCMAKE_EXE_LINKER_FLAGS=-Wl,-z,stack-size=131072
    build
    test_platform musl "$PWD/$BUILD_DIR/examples/minigpt"
}

# An optimised build with no BLAS. After the test stage, ccache has nearly all of it.
stage_small() {
    configure small -DMINIGPT_BLAS=none "${CPU_ONLY[@]}"
    build name_generator
    run_tests -R '^example_name_generator$'
    strip -o "$BUILD_DIR/stripped" "$BUILD_DIR/examples/name_generator"
    local size
    size=$(stat -c %s "$BUILD_DIR/stripped")
    echo "name_generator has $size bytes"
    ((size < 1500000))

    # The smallest build starts no thread, but a host's own threads may still share it.
    configure smallest -DMINIGPT_{BLAS=none,THREADS=OFF,BPE=OFF} "${CPU_ONLY[@]}" -DCMAKE_C_FLAGS_RELEASE=-O0
    build test_{context,threads,formats_sharing,generation_threads}
    run_tests -R '^(context|threads|formats_sharing|generation_threads)$'
}
