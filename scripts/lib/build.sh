# shellcheck shell=bash
# Building with CMake. Sourced by the other scripts.

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=scripts/lib/packages.sh
. "$top/scripts/lib/packages.sh"

# build FOLDER TARGET [CMAKE_OPTION...]: prints nothing but a line of progress, unless it fails.
build() {
    local folder=$1 target=$2
    shift 2
    [[ -x $folder/pmutop ]] || echo "Building in $folder" >&2
    mkdir -p "$folder"
    if ! { cmake -S "$top" -B "$folder" "$@" &&
        cmake --build "$folder" --target "$target" --parallel "$(nproc)"; } >"$folder/build.log" 2>&1; then
        grep -v '^\[ *[0-9]*%\]' "$folder/build.log" >&2
        return 1
    fi
}
