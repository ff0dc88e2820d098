# shellcheck shell=bash
# Sourced by the scripts that build the tree.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Runs a command, and shows its output only if it fails.
run_quiet() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

generate_configure() {
    [[ -x $root/configure ]] || run_quiet autoreconf --install "$root"
}

# configure_tree NAME [CONFIGURE_ARGUMENT...]: sets up build-NAME, unless that has been done. libtool
# runs once for each source file, and starts sooner in /bin/sh than in bash.
configure_tree() {
    local tree=$root/build-$1
    shift
    generate_configure || return
    [[ -f $tree/Makefile ]] || { mkdir -p "$tree" && run_quiet env -C "$tree" CONFIG_SHELL=/bin/sh "$root/configure" "$@"; }
}

# make_tree NAME [MAKE_ARGUMENT...]: runs make in build-NAME on every core.
make_tree() {
    make --silent --no-print-directory --jobs "$(nproc)" --directory "$root/build-$1" "${@:2}"
}
