# shellcheck shell=sh
# What the scripts share. Source it from the top of the repository.

BUILD_DIR=${MINIGPT_BUILD_DIR:-build}
JOBS=$(getconf _NPROCESSORS_ONLN)
BUILD_PACKAGES="gcc libc6-dev make cmake pkg-config libopenblas-dev libjansson-dev libutf8proc-dev libpcre2-dev
    libxxhash-dev libcsv-dev"

# retry COMMAND...: for downloads.
retry() { "$@" || { sleep 10 && "$@"; } || { sleep 30 && "$@"; }; }

# install_packages NAME...: installs those that are missing on Debian or Ubuntu; elsewhere it only names them.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs the packages that Debian calls: $*" >&2
        return
    fi
    missing=
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    echo "Installing with apt-get:$missing" >&2
    as_root="env"
    [ "$(id -u)" = 0 ] || as_root="sudo env"
    apt_get="$as_root DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300"
    # One unreachable source fails the update, though the others may well have the packages.
    $apt_get update || echo "apt-get update failed; trying the package lists as they are" >&2
    $apt_get install -y --no-install-recommends $missing >/dev/null
}

# install_build_packages NAME...: what the library and the command need, and these too.
install_build_packages() {
    install_packages $BUILD_PACKAGES "$@"
}

# build [TARGET...]
build() {
    cmake --build "$BUILD_DIR" --parallel "$JOBS" ${1:+--target} "$@"
}
