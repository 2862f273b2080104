# shellcheck shell=bash
# Installs from a git URL, in both ways.

url=file://$PWD/project.git

git clone --quiet "$url" clone
(cd clone && cargo xtask install --prefix ../prefix)
rm -rf clone
prefix/bin/gcn-emu -- prefix/bin/gcn-offload run -- ./openmp | grep 'on the GPU'

cargo install --locked --root alone --git "$url" gcn-run
prefix/bin/gcn-emu -- alone/bin/gcn-run ./bare argument | grep argument
