# shellcheck shell=bash disable=SC2034
# Debian packages, and how to install the missing ones. Sourced by the other scripts.

library_packages=(libncurses-dev libelf-dev libdw-dev libunwind-dev libpfm4-dev libhwloc-dev
    libiberty-dev libcapstone-dev liblzma-dev zlib1g-dev libzstd-dev libjansson-dev libinih-dev
    libxxhash-dev)
build_packages=(gcc libc6-dev make cmake pkg-config "${library_packages[@]}")
test_packages=(libcmocka-dev tmux g++ binutils python3 perl sqlite3 xz-utils)

# need_packages PACKAGE...: installs those that are missing, through sudo unless run as root.
need_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu, so nothing is installed. These are needed: $*" >&2
        return
    fi
    for package; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get -qq update >&2 </dev/null
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >&2 </dev/null
}
