# shellcheck shell=bash
# Runs in a fresh root. Any argument is a filter for the tests.

# What Rust itself needs to link, and what fetches the sources.
apt-get install --yes --quiet --no-install-recommends gcc libc6-dev git

# The repository may belong to a user of the host.
git config --global safe.directory /mnt/project.git
git clone --quiet /mnt/project.git project
cd project
cargo xtask demo
cargo xtask test "$@"
