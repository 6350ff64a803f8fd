# shellcheck shell=bash disable=SC2154 # packages.sh sets library_packages
# Makes the guest's files from Debian's arm64 packages, once for all clones. It uses a private apt
# state, so the host's packages and lists stay as they are.

host_packages=(qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross cmake make pkg-config cpio xz-utils)

# With their dependencies. libc-bin has the C.UTF-8 locale, and ncurses-base the terminals.
read -ra guest_packages <<<"${PMUTOP_GUEST_PACKAGES:-}"
guest_packages+=(busybox-static dash libc-bin libcap-ng0 ncurses-base libcmocka-dev "${library_packages[@]}")

# From util-linux, whose other programs would need PAM and systemd.
util_linux_programs=(chrt prlimit setpriv taskset unshare)

# What a 9p share over virtio needs, in load order. Those built into the kernel are skipped.
boot_modules=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci netfs
    fscache 9pnet 9pnet_virtio 9p)

# For tests to load, as /usr/lib/modules/NAME.ko. None depends on another.
spare_modules=(brd loop dummy)

# Reads the host's own Debian sources, and runs none of its hooks.
configure_apt() {
    local release
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")
    mkdir -p "$apt/lists/partial" "$apt/archives/partial"
    : >"$apt/status"
    # shellcheck disable=SC2016 # apt expands these fields
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
        awk -v suite="^$release(-updates|-security)?\$" '$2 ~ suite && $3 == "main" { print "deb", $0 }' |
        sort -u >"$apt/sources.list"
    if ! grep -qx ID=debian /etc/os-release || [[ ! -s $apt/sources.list ]]; then
        die "the guest needs a Debian host, with an apt source for $release main"
    fi
    cat >"$apt/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update;
#clear DPkg;
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::Etc::SourceList "$apt/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::State::Lists "$apt/lists";
Dir::State::status "$apt/status";
Dir::State::extended_states "$apt/extended_states";
Dir::Cache "$apt";
Dir::Cache::archives "$apt/archives";
END
}

guest_apt() { "apt-$1" -c "$apt/apt.conf" "${@:2}"; }

# unpack_alone PACKAGE DIR: without its dependencies.
unpack_alone() {
    (cd "$apt" && guest_apt get -qq download "$1")
    dpkg-deb -x "$apt/$1"_*.deb "$2"
}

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

# copy_module NAME TO
copy_module() {
    local file
    file=$(find "$apt/kernel" -name "$1.ko" -o -name "$1.ko.xz")
    [[ -z $file ]] || xz -dcf "$file" >"$2"
}

make_boot_files() {
    local initrd=$apt/initrd name order=10
    unpack_alone "$(guest_apt cache depends linux-image-arm64 | awk '/Depends: linux-image-/ && !seen++ { print $2 }')" "$apt/kernel"
    mv "$apt"/kernel/boot/vmlinuz-* "$1/vmlinuz"
    mkdir -p "$initrd"/{bin,modules} "$1/sysroot/usr/lib/modules"
    for name in "${boot_modules[@]}"; do
        copy_module "$name" "$initrd/modules/$((order++))-$name.ko"
    done
    for name in "${spare_modules[@]}"; do
        copy_module "$name" "$1/sysroot/usr/lib/modules/$name.ko"
    done
    mv "$1/sysroot/bin/busybox" "$initrd/bin"
    ln -s usr/lib "$initrd"
    (cd "$initrd" && find . | cpio --quiet -o -H newc -R 0:0) >"$1/initrd"
}

make_image() (
    umask 022 # the guest's unprivileged users must be able to read /usr
    mkdir -p "${image%/*}"
    exec 9>"$image.lock"
    flock 9
    [[ ! -d $image ]] || exit 0
    echo "scripts/guest: making the guest in $image" >&2
    local apt=$image.new/apt
    rm -rf "$image.new"
    configure_apt
    guest_apt get -qq update
    make_sysroot "$image.new"
    make_boot_files "$image.new"
    rm -rf "$apt"
    mv "$image.new" "$image"
)

# Sets $image. Its name follows from its recipe, so that one in use is never rewritten.
prepare_image() {
    local recipe
    recipe=$(cksum <<<"${guest_packages[*]} ${util_linux_programs[*]} ${boot_modules[*]} ${spare_modules[*]}")
    image=${XDG_CACHE_HOME:-$HOME/.cache}/pmutop-guest/${recipe%% *}
    command -v apt-get >/dev/null || die "the guest needs a Debian host"
    need_packages "${host_packages[@]}"
    [[ -d $image ]] || make_image >&2
}
