# shellcheck shell=bash
# Runs in a fresh root. Any argument is a filter for the tests.

# shellcheck source=demo.sh
source "$(dirname "$0")/demo.sh"
cargo xtask test "$@"
