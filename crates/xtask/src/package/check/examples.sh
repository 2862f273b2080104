# shellcheck shell=bash
# Builds two programs from $EXAMPLES, as docs/use.md says to.

gcc-12 -O2 -no-pie -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906 \
    "$EXAMPLES/openmp.c" -o openmp

gcn=x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-12
gcc-12 -O2 -fno-pie -fopenmp -foffload=amdgcn-amdhsa -c "$EXAMPLES/bare.c"
$gcn -march=gfx906 -O2 -xlto -foffload-abi=lp64 -S bare.o -o bare.s
$gcn -march=gfx906 bare.s -o bare
