# What the scripts that build for aarch64 share. Source it after common.sh.
# shellcheck shell=bash

export GCSTRESS_SYSROOT=${GCSTRESS_SYSROOT:-$HOME/.cache/gcstress/sysroot-arm64}

# Runs apt-get as if on an empty arm64 system, with lists and downloads of its own in a folder.
apt_arm64() {
    local folder=$1
    shift
    mkdir -p "$folder/lists/partial" "$folder/archives/partial"
    # The host's hooks would act on the host's own lists and downloads.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$folder/apt.conf"
    apt-get -qq -c "$folder/apt.conf" -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o "Dir::State=$folder" -o "Dir::Cache=$folder" -o Dir::State::status=/dev/null \
        -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" "$@" </dev/null
}

# Unpacks the arm64 builds of packages, and all that they depend on, into a folder. It runs none of
# their scripts, needs no root, and does nothing if the folder already holds those packages.
unpack_arm64() {
    local root=$1 fresh=$1.new package link
    shift
    [[ $(cat "$root/packages" 2>/dev/null) != "$*" ]] || return 0
    say "unpacking arm64 packages into $root"
    rm -rf "$fresh"
    apt_arm64 "$fresh/apt" update
    apt_arm64 "$fresh/apt" install -y --download-only --no-install-recommends "$@"
    for package in "$fresh"/apt/archives/*.deb; do
        dpkg-deb -x "$package" "$fresh"
    done
    rm -rf "$fresh/apt"
    # An absolute link would lead to the host's own file.
    while IFS= read -r -d '' link; do
        ln -sfrT "$fresh$(readlink "$link")" "$link"
    done < <(find "$fresh" -lname '/*' -print0)
    echo "$*" >"$fresh/packages"
    rm -rf "$root"
    mv "$fresh" "$root"
}

install_cross_packages() {
    local packages
    install_packages build cross
    mapfile -t packages < <(packages_of arm64)
    unpack_arm64 "$GCSTRESS_SYSROOT" "${packages[@]}"
}

# Builds the given make targets for aarch64, in a folder of their own.
cross_build() {
    export GCSTRESS_BUILD=$GCSTRESS_BUILD/aarch64
    export PKG_CONFIG_SYSROOT_DIR=$GCSTRESS_SYSROOT
    export PKG_CONFIG_LIBDIR=$GCSTRESS_SYSROOT/usr/lib/aarch64-linux-gnu/pkgconfig
    # Newer distributions protect branches by default, which asks more of the library.
    # shellcheck disable=SC2034 # build reads it
    configure_flags=(--host=aarch64-linux-gnu "CFLAGS=-g -O2 -mbranch-protection=standard"
        "CC=ccache aarch64-linux-gnu-gcc --sysroot=$GCSTRESS_SYSROOT")
    build "$@"
}
