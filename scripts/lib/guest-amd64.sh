# shellcheck shell=bash disable=SC2034,SC2154 # shares its variables with the other guest-*.sh
# The x86 guest: the kernel's own Intel or AMD driver runs on registers that scripts/played-pmu plays.
# Its programs are the host's.

# QEMU gives the vendor, family and model, by which the driver and libpfm4 go.
declare -A cpu_of=(
    [skylake-sp]='vendor=GenuineIntel,family=6,model=85,stepping=4,-hypervisor'
    [skylake-vm]='vendor=GenuineIntel,family=6,model=85,stepping=7'
    [icelake-sp]='vendor=GenuineIntel,family=6,model=106,stepping=6,-hypervisor'
    [sapphire-rapids]='vendor=GenuineIntel,family=6,model=143,stepping=8,-hypervisor'
    [alder-lake]='vendor=GenuineIntel,family=6,model=151,stepping=2,-hypervisor'
    [zen2]='vendor=AuthenticAMD,family=23,model=49,stepping=0,-hypervisor'
    [zen3]='vendor=AuthenticAMD,family=25,model=1,stepping=1,-hypervisor'
    [zen4]='vendor=AuthenticAMD,family=25,model=17,stepping=1,-hypervisor'
)
mapfile -t all_models < <(printf '%s\n' "${!cpu_of[@]}" | sort)

can_play_x86() { [[ $(uname -m) == x86_64 ]] && grep -qx VERSION_CODENAME=bookworm /etc/os-release; }
cannot_play_x86="the x86 guest needs Debian 12 on x86-64, for its Linux 6.1"

# The headers of that very kernel, and what they need to build a module.
amd64_add_files() {
    local headers name
    headers=$(kernel_package)
    headers=${headers/image/headers}
    for name in "$headers" $(dependencies "$headers" linux-headers-) $(dependencies "$headers" linux-kbuild-); do
        unpack_alone "$name" "$1/headers"
    done
    sed -i "s|/usr/src/|$image/headers&|" "$1/headers/usr/src/$headers/Makefile"
}

make_module() (
    exec 9>"$image.lock"
    flock 9
    [[ ! -f $module ]] || exit 0
    rm -rf "$image/module"
    cp -r "$top/scripts/played-pmu" "$image/module"
    make -s -C "$image"/headers/usr/src/linux-headers-*-amd64 M="$image/module" \
        CONFIG_DEBUG_INFO_BTF_MODULES= modules || die "scripts/played-pmu does not build"
    mv "$image/module/played_pmu.ko" "$module"
)

amd64_prepare() {
    local version
    can_play_x86 || die "$cannot_play_x86"
    build=$top/build
    prepare_image headers qemu-system-x86 gcc-12 linux-perf libcmocka-dev "${build_packages[@]}"
    version=$(cat "$top"/scripts/played-pmu/{Kbuild,played_pmu.c} | cksum)
    module=$image/played_pmu-${version%% *}.ko
    [[ -f $module ]] || make_module >&2
}

amd64_configure() { [[ -f $build/CMakeCache.txt ]] || cmake -S "$top" -B "$build"; }

amd64_describe() {
    console=ttyS0
    qemu+=(qemu-system-x86_64 -machine q35
        -cpu "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,-svm,${cpu_of[$model]},model-id=Played $model")
    # The module starts the driver, which must be on the boot CPU alone: a hybrid one goes wrong otherwise.
    kernel_options+=("initcall_blacklist=init_hw_perf_events,amd_ibs_init" maxcpus=1 mitigations=off tsc=reliable)
    add_share usr /usr readonly=on
    add_share alternatives /etc/alternatives readonly=on
    [[ -z $icount ]] || qemu+=(-icount "shift=0,sleep=off")
    install -D "$top/scripts/played-pmu/modprobe" "$ctl/root/sbin/modprobe"
    cp "$module" "$ctl/root/played_pmu.ko"
    echo "$model" >"$ctl/root/model"
}
