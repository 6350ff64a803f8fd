# shellcheck shell=bash disable=SC2034,SC2154 # shares its variables with the other guest-*.sh
# The arm64 guest: QEMU emulates the PMU, and the programs are Debian's or cross-built.

# With their dependencies. libc-bin has the C.UTF-8 locale, and ncurses-base the terminals.
read -ra guest_packages <<<"${PMUTOP_GUEST_PACKAGES:-}"
guest_packages+=(dash libc-bin libcap-ng0 ncurses-base libcmocka-dev "${library_packages[@]}")

# From util-linux, whose other programs would need PAM and systemd.
util_linux_programs=(chrt prlimit setpriv taskset unshare)

# For tests to load, as /usr/lib/modules/NAME.ko. None depends on another.
spare_modules=(brd loop dummy)

make_sysroot() {
    local root=$1/sysroot name link
    guest_apt get -qq install --download-only "${guest_packages[@]}"
    for name in bin sbin lib; do
        mkdir -p "$root/usr/$name"
        ln -s "usr/$name" "$root/$name"
    done
    for name in "$apt"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$name" |
            tar -x -C "$root" --keep-directory-symlink --no-same-owner --exclude=./usr/share/{doc,man,locale}
    done
    unpack_alone util-linux "$apt/util-linux"
    for name in "${util_linux_programs[@]}"; do
        cp "$apt/util-linux/usr/bin/$name" "$root/usr/bin"
    done
    # An absolute link would send the cross-linker to the host's libraries.
    find "$root" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
}

arm64_add_files() {
    local name
    make_sysroot "$1"
    mkdir -p "$1/sysroot/usr/lib/modules"
    for name in "${spare_modules[@]}"; do
        copy_module "$name" "$1/sysroot/usr/lib/modules/$name.ko"
    done
}

arm64_prepare() {
    build=$top/build-arm64
    prepare_image "${guest_packages[*]} ${util_linux_programs[*]} ${spare_modules[*]}" \
        qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cmake make pkg-config
}

arm64_configure() {
    local sysroot=$image/sysroot options=()
    export PKG_CONFIG_SYSROOT_DIR=$sysroot
    export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig
    if command -v ninja >/dev/null; then options+=(-G Ninja); fi
    if command -v ccache >/dev/null; then options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache); fi
    grep -qsxF "CMAKE_SYSROOT:PATH=$sysroot" "$build/CMakeCache.txt" || rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
    cmake -S "$top" -B "$build" "${options[@]}" -DCMAKE_SYSTEM_NAME=Linux \
        -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
        -DCMAKE_SYSROOT:PATH="$sysroot"
}

arm64_describe() {
    console=ttyAMA0
    qemu+=(qemu-system-aarch64 -machine "virt,gic-version=3" -cpu neoverse-n1)
    add_share usr "$image/sysroot/usr" readonly=on
    # Not shift=0: an IPC of exactly 1 would hide swapped counters.
    [[ -z $icount ]] || qemu+=(-icount shift=2)
}
