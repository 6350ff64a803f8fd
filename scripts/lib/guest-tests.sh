# shellcheck shell=bash disable=SC2034,SC2154 # shares its variables with the other guest-*.sh
# scripts/guest --tests: a boot for each arm64 program, and one for all x86 programs on each model.

# Prints "TARGET OPTION..." for each test that can run in a guest.
list_tests() {
    local source name
    while read -r source; do
        name=${source##*/test_}
        echo "${source%%/*}_${name%.c} $(sed -n 's|^/\* guest:\(.*\)\*/$|\1|p' "$top/tests/$source")"
    done < <(cd "$top/tests" && find guest unit live x86 -name 'test_*.c' | sort)
}

# For the guest's shell, which keeps the two streams in order. $0 is the folder of the programs.
# Status 1 follows cmocka's own count of failures; a program that crashed has none.
# shellcheck disable=SC2016
run_programs='exec 2>&1
for name; do
    "$0/${name%%:*}" "${name#*:}"
    last=$?
    [ $last -le 1 ] || echo "[  FAILED  ] ${name%%:*} crashed"
    [ $last = 0 ] || status=1
done
exit ${status:-0}'

# boot_tests LABEL OPTIONS TARGET:PATTERN...: adds to $passed and $failures.
boot_tests() {
    local words name status=0 failed=()
    read -ra words <<<"$2"
    echo "== $1 ${words[*]}"
    (read_options "${words[@]}" "$work" -- sh -c "$run_programs" "$build/tests" "${@:3}" && boot) 2>&1 |
        tee "$work/log" || status=$?
    passed=$((passed + $(grep -c '^\[       OK \]' "$work/log" || true)))
    # cmocka says ERROR of a test whose set-up or tear-down failed.
    mapfile -t failed < <(sed -n '/ test(s), listed below/d; s/^\[  FAILED  \] //p; s/^\[  ERROR   \] \(\w\)/\1/p' "$work/log" | sort -u)
    ((status == 0 || (status == 1 && ${#failed[@]}))) || failed+=("ended with status $status")
    for name in "${failed[@]}"; do failures+=("$1: $name"); done
}

run_tests() {
    local -A options_of=()
    local models=() names=() arm64=() amd64=() failures=() passed=0 name target prefix=guest
    while (($#)); do
        if [[ $1 == --model ]]; then
            check_model "${2:-}"
            models+=("$2") prefix=x86
            shift
        else
            names+=("$1")
        fi
        shift
    done
    while IFS= read -r name; do
        options_of[${name%% *}]=${name#* }
    done < <(list_tests)
    if ((${#names[@]} == 0)); then
        for target in $(printf '%s\n' "${!options_of[@]}" | sort); do
            if [[ $target == x86_* || $prefix == guest && ($target == guest_* || -n ${options_of[$target]}) ]]; then
                names+=("$target")
            fi
        done
    fi
    for name in "${names[@]}"; do
        [[ $name == *:* ]] || name+=':*'
        [[ -v options_of[${name%%:*}] ]] || name=${prefix}_$name
        [[ -v options_of[${name%%:*}] ]] || die "no test is named ${name%%:*}"
        if [[ $prefix == x86 || $name == x86_* ]]; then amd64+=("$name"); else arm64+=("$name"); fi
    done

    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    if ((${#arm64[@]})); then
        arch=arm64
        prepare "${arm64[@]%%:*}"
        for name in "${arm64[@]}"; do
            boot_tests "${name%%:*}" "${options_of[${name%%:*}]}" "$name"
        done
    fi
    if ((${#amd64[@]})) && ! can_play_x86; then
        echo "$cannot_play_x86: skipped"
    elif ((${#amd64[@]})); then
        ((${#models[@]})) || models=("${all_models[@]}")
        arch=amd64
        prepare "${amd64[@]%%:*}"
        for name in "${models[@]}"; do
            boot_tests "$name" "--model $name --timeout $((300 * ${#amd64[@]}))" "${amd64[@]}"
        done
    fi
    for name in "${failures[@]}"; do echo "Failed: $name"; done
    echo "$passed passed, ${#failures[@]} failed"
    ((${#failures[@]} == 0 && passed > 0))
}
