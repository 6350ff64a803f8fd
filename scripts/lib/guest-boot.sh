# shellcheck shell=bash disable=SC2034,SC2154 # shares its variables with the other guest-*.sh
# Boots the guest for one command. It has no network and no disk, and KVM is not used.

check_model() { [[ -n $1 && -n ${cpu_of[$1]:-} ]] || die "--model needs one of: ${all_models[*]}"; }

# Sets arch, dir, command and a variable for each option from "[OPTION...] DIR -- COMMAND...".
read_options() {
    arch=arm64 model='' watchdog='' user='' cpus='' numa='' icount='' tty='' limit=''
    while [[ ${1:-} == --?* ]]; do
        case $1 in
        --cpus | --timeout)
            [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || die "$1 needs a positive number"
            if [[ $1 == --cpus ]]; then cpus=$2; else limit=$2; fi
            shift
            ;;
        --model)
            check_model "${2:-}"
            arch=amd64 model=$2
            shift
            ;;
        --watchdog)
            [[ ${2:-} =~ ^(on|off)$ ]] || die "--watchdog needs on or off"
            watchdog=$2
            shift
            ;;
        --user) user=1 ;;
        --numa) numa=1 ;;
        --icount) icount=1 ;;
        --tty) tty=1 ;;
        *) die "unknown option $1; see --help" ;;
        esac
        shift
    done
    [[ $# -ge 3 && $2 == -- ]] || die "expected DIR -- COMMAND...; see --help"
    [[ -d $1 ]] || die "$1 is not a folder"
    dir=$(realpath -- "$1")
    command=("${@:3}")
    local path
    for path in "$dir" "$top"; do
        case $path/ in
        // | /usr/* | /bin/* | /lib/* | /etc/ | /ctl/* | /dev/ | /proc/* | /sys/*)
            die "$path would hide the guest's own files; use another folder"
            ;;
        esac
    done
    : "${cpus:=$((icount && !numa ? 1 : 2))}" "${limit:=$((tty ? 0 : 300))}"
    [[ -z $numa || $((cpus % 2)) -eq 0 ]] || die "--numa needs an even --cpus"
    [[ -z $watchdog || -n $model ]] || die "--watchdog needs --model"
    [[ -z $model || -z $icount || $cpus == 1 ]] || die "an x86 guest with --icount boots on one CPU only"
    [[ -z $tty || -t 0 ]] || die "--tty needs a terminal"
}

# Quotes words for the guest's POSIX shell.
quote() {
    local word
    for word; do printf "'%s' " "${word//\'/\'\\\'\'}"; done
}

# The control folder carries the job in, and its output and status out.
write_job() {
    local size='24 80'
    [[ -z $tty ]] || size=$(stty size)
    touch "$ctl"/{stdout,stderr,console}
    {
        echo "dir=$(quote "$dir") top=$(quote "$top") build=$(quote "$build")"
        echo "model=$model watchdog=${watchdog:-on} user=$user"
        echo "tty=${tty:+/dev/$console} rows=${size% *} cols=${size#* }"
        echo "export TERM=$(quote "${TERM:-dumb}") COLORTERM=$(quote "${COLORTERM:-}")"
        echo "set -- $(quote "${command[@]}")"
    } >"$ctl/job"
    install "$top/scripts/lib/guest-init" "$ctl/root"
    { cat "$image/initrd" && pack "$ctl/root"; } >"$ctl/initrd"
}

# add_share TAG PATH [OPTION]
add_share() {
    qemu+=(-virtfs "local,mount_tag=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}")
}

# ARCH_describe sets $console, and adds to $qemu, $kernel_options and the files in $ctl/root.
describe_machine() {
    local kernel_options=(quiet panic=-1 rdinit=/guest-init)
    qemu=(timeout --foreground --kill-after=5 "$limit")
    mkdir "$ctl/root"
    "${arch}_describe"
    # One host thread runs all CPUs in turn: with a thread each, 64 CPUs lock up on a small host.
    qemu+=(-accel "tcg,thread=single" -smp "$cpus" -m 1G
        -nodefaults -no-user-config -nic none -display none -no-reboot
        -kernel "$image/vmlinuz" -initrd "$ctl/initrd" -append "console=$console ${kernel_options[*]}")
    add_share top "$top" readonly=on
    add_share ctl "$ctl"
    add_share dir "$dir"
    if [[ -n $numa ]]; then
        local node half=$((cpus / 2))
        qemu+=(-smp "sockets=2,cores=$half")
        for node in 0 1; do
            qemu+=(-object "memory-backend-ram,id=ram$node,size=512M"
                -numa "node,memdev=ram$node,cpus=$((node * half))-$((node * half + half - 1))")
        done
    fi
}

# Ends the shell, with the command's status.
boot() {
    local qemu pid status=0
    ctl=$(mktemp -d)
    trap 'rm -rf "$ctl"' EXIT
    describe_machine
    write_job
    if [[ -n $tty ]]; then
        # signal=off passes Ctrl-C to the guest.
        "${qemu[@]}" -chardev stdio,id=tty,signal=off -serial chardev:tty || status=$?
    else
        "${qemu[@]}" -serial "file:$ctl/console" </dev/null &
        pid=$!
        trap 'kill "$pid" 2>/dev/null; wait; exit 130' INT TERM HUP
        tail -c +1 -f -s 0.1 --pid="$pid" "$ctl/stdout" &
        tail -c +1 -f -s 0.1 --pid="$pid" "$ctl/stderr" >&2 &
        wait "$pid" || status=$?
        wait
    fi
    [[ ! -s $ctl/status ]] || exit "$(<"$ctl/status")"

    # The command may have left the terminal in full-screen mode.
    [[ -z $tty ]] || tput rmcup sgr0 cnorm || true
    tail -n 50 "$ctl/console" >&2
    if ((status == 124 || status == 137)); then
        echo "scripts/guest: timed out after $limit s; --timeout sets the limit" >&2
        exit 124
    fi
    die "the guest stopped before the command finished"
}
