# shellcheck shell=bash
# Programs run on the emulated GPU with the oldest glibc, and a ROCr and libgomp that suit it.

# shellcheck source=old_system.sh
source "$(dirname "$0")/old_system.sh"

cc="gcc-12 --sysroot=$SYSROOT -B$SYSROOT/usr/lib64"

# Debian's libgomp needs a later glibc, and conda-forge's looks for no AMD plugin.
mkdir libgomp
(
    cd libgomp || exit
    "$GCC_SOURCE/libgomp/configure" --disable-multilib --disable-static --disable-werror \
        CC="$cc" FC=no CFLAGS=-O0
    sed --in-place 's/^#define OFFLOAD_PLUGINS .*/#define OFFLOAD_PLUGINS "gcn"/' config.h
    make --jobs="$(nproc)" libgomp.la
) > libgomp.log 2>&1 || { tail libgomp.log; false; }

$cc -O2 -no-pie -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906 \
    -Blibgomp/.libs "$EXAMPLES/openmp.c" -o openmp

emulated() { on_old_system --setenv LD_LIBRARY_PATH /work/libgomp/.libs gcn-emu -- "$@"; }

emulated gcn-run ./bare argument | grep argument
emulated gcn-offload run -- ./openmp 2> errors | grep 'on the GPU'
diff /dev/null errors
emulated gcn-offload run -- gcn-offload doctor ./openmp | grep '/opt/gcn/.*(ours'
