# shellcheck shell=bash
# Every command starts on the oldest glibc, and every library loads there with all its symbols.

# shellcheck source=old_system.sh
source "$(dirname "$0")/old_system.sh"

for tool in old/bin/*; do
    on_old_system "${tool##*/}" --version | grep "^${tool##*/} [0-9]"
done

# The loader only warns of a library that it cannot preload.
for library in old/lib/*; do
    on_old_system --setenv LD_PRELOAD "/opt/gcn/${library#old/}" getconf PAGESIZE 2> errors
    diff /dev/null errors
done

on_old_system gcn-emu -- gcn-offload run -- getconf PAGESIZE 2> errors
diff /dev/null errors
