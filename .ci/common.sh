# shellcheck shell=bash
# What .ci/run and .ci/full share. Both expect Debian and a Rust toolchain.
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
