# shellcheck shell=bash
# What the scripts in .ci share. They expect Debian and a Rust toolchain.
set -euo pipefail
cd "$(dirname "$0")/.."

# Published curves, topologies and logs, and the emulated node. The checks that need them are skipped without them.
MEMSAT_DATA=$(realpath -m "${MEMSAT_DATA:-../shared}")
export MEMSAT_DATA

step() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

install_packages() {
    local as_root=()
    [ "$UID" = 0 ] || as_root=(sudo)
    if [ "$(dpkg-query --show --showformat='${db:Status-Status}\n' "$@" 2> /dev/null | grep -cx installed)" != $# ]; then
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" > /dev/null
    fi
}

# Runs the tests in tests/field whose names contain one of the arguments.
field() {
    cargo test --locked --features hwloc,model --test field -- --test-threads 1 --nocapture "$@"
}

# Makes a folder of conda-forge's packages once, and prints its path.
conda_folder() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/memsat-ci/$1
    [ -d "$folder/conda-meta" ] || micromamba create -q -y -p "$folder" -c conda-forge "${@:2}" >&2
    echo "$folder"
}

install_python_packages() {
    install_packages python3-pip python3-venv
    /usr/bin/python3 -m venv target/python
    PATH=$PWD/target/python/bin:$PATH
    pip install -q "$@"
}

# Puts a Rust first on the PATH that can build for aarch64.
use_rust_for_aarch64() {
    if command -v micromamba > /dev/null; then
        PATH=$(conda_folder rust-aarch64 rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0)/bin:$PATH
        export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=gcc
    else
        rustup target add aarch64-unknown-linux-gnu
    fi
}
