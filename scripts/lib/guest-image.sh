# shellcheck shell=bash disable=SC2154 # guest-ARCH.sh sets the rest
# Makes a guest's files from Debian's packages, once for all clones. It uses a private apt state, so
# the host's packages and lists stay as they are, and the kernel is the one that Debian has today.

# What a 9p share over virtio needs, in load order. Those built into the kernel are skipped.
boot_modules=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci netfs
    fscache 9pnet 9pnet_virtio 9p)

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
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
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

# copy_module NAME TO
copy_module() {
    local file
    file=$(find "$apt/kernel" -name "$1.ko" -o -name "$1.ko.xz")
    [[ -z $file ]] || xz -dcf "$file" >"$2"
}

# dependencies PACKAGE PREFIX: those of its direct ones that begin so.
dependencies() {
    guest_apt cache depends "$1" | awk -v prefix="$2" '$1 == "Depends:" && index($2, prefix) == 1 && !seen[$2]++ { print $2 }'
}

# The meta-package names the kernel of the current point release.
kernel_package() { dependencies "linux-image-$arch" linux-image- | sed -n 1p; }

# pack DIR: prints it as an initrd. The kernel unpacks several that are joined.
pack() { (cd "$1" && find . -mindepth 1 | cpio --quiet -o -H newc -R 0:0); }

make_boot_files() {
    local initrd=$apt/initrd name order=10
    unpack_alone "$(kernel_package)" "$apt/kernel"
    mv "$apt"/kernel/boot/vmlinuz-* "$1/vmlinuz"
    mkdir -p "$initrd"/{bin,modules}
    for name in "${boot_modules[@]}"; do
        copy_module "$name" "$initrd/modules/$((order++))-$name.ko"
    done
    unpack_alone busybox-static "$apt/busybox"
    find "$apt/busybox" -path '*/bin/busybox' -exec mv {} "$initrd/bin" \;
    ln -s usr/lib usr/lib64 "$initrd"
    pack "$initrd" >"$1/initrd"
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
    make_boot_files "$image.new"
    "${arch}_add_files" "$image.new"
    rm -rf "$apt"
    mv "$image.new" "$image"
)

# prepare_image RECIPE HOST_PACKAGE...: sets $image. Its name follows from the recipe, so that one in
# use is never rewritten.
prepare_image() {
    local recipe
    recipe=$(cksum <<<"$1 ${boot_modules[*]}")
    image=${XDG_CACHE_HOME:-$HOME/.cache}/pmutop-guest/$arch-${recipe%% *}
    command -v apt-get >/dev/null || die "the guest needs a Debian host"
    need_packages cpio xz-utils "${@:2}"
    [[ -d $image ]] || make_image >&2
}
