# What the scripts beside this one share. Source it.
# shellcheck shell=bash

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export GCSTRESS_BUILD=${GCSTRESS_BUILD:-$source_folder/build}
export GCSTRESS_RUNTIMES=${GCSTRESS_RUNTIMES:-$HOME/.cache/gcstress/runtimes}
configure_flags=()

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# The Debian packages of the named groups in scripts/packages.
packages_of() {
    local group
    for group; do
        awk -v group="$group" '$1 == group { for (i = 2; i <= NF; i++) print $i }' \
            "$source_folder/scripts/packages"
    done
}

# Installs what the named groups lack. Without apt it can only list them.
install_packages() {
    local package wanted missing=() as_root=()
    mapfile -t wanted < <(packages_of "$@")
    if ! command -v apt-get >/dev/null; then
        say "this system has no apt. Install its equivalents of: ${wanted[*]}"
        return
    fi
    for package in "${wanted[@]}"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "there is no sudo. As root, run: apt-get install ${missing[*]}"
            exit 1
        fi
        as_root=(sudo)
    fi
    say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq >&2 </dev/null
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
    # So that configure runs again, and finds them.
    rm -f "$GCSTRESS_BUILD/Makefile"
}

# Installs what the tests need.
install_test_packages() {
    local groups=(build check)
    command -v node >/dev/null || groups+=(node)
    install_packages "${groups[@]}"
}

# Builds the given make targets in $GCSTRESS_BUILD, and is silent unless that fails.
build() {
    local log=$GCSTRESS_BUILD/build.log
    mkdir -p "$GCSTRESS_BUILD"
    [[ -e $GCSTRESS_BUILD/Makefile ]] || say "building in $GCSTRESS_BUILD"
    (
        cd "$GCSTRESS_BUILD" &&
            { [[ -e $source_folder/configure ]] || autoreconf -i "$source_folder"; } &&
            { [[ -e Makefile ]] || "$(realpath --relative-to=. "$source_folder")/configure" \
                "${configure_flags[@]}"; } &&
            # One at a time: `all` runs a second make, which would race with the first.
            printf '%s\n' "$@" | xargs -n 1 make -j"$(nproc)"
    ) >"$log" 2>&1 </dev/null && return
    tail -n 40 "$log" >&2
    say "the build failed; all its output is in $log"
    exit 1
}

# The system's Python, which sees the modules that apt installed.
system_python() {
    PYTHONDONTWRITEBYTECODE=1 "$(command -pv python3 || echo python3)" "$@"
}
