# shellcheck shell=bash
# Runs in a fresh root, as far as the README's first command.

apt-get update --quiet
# What Rust itself needs to link, and what fetches the sources.
apt-get install --yes --quiet --no-install-recommends gcc libc6-dev git

# The repository may belong to a user of the host.
git config --global safe.directory /mnt/project.git
git clone --quiet /mnt/project.git project
cd project || exit
cargo xtask demo
