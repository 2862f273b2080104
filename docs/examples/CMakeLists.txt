cmake_minimum_required(VERSION 3.13)
project(pi C)

set(GPU gfx906 CACHE STRING "The GPU's -march, as gcn-offload doctor shows it")
set(offload -foffload=amdgcn-amdhsa -foffload-options=-march=${GPU})

find_package(OpenMP REQUIRED)
add_executable(pi openmp.c)
target_link_libraries(pi PRIVATE OpenMP::OpenMP_C)
target_compile_options(pi PRIVATE ${offload})
# Device code is generated at link time, and CMake does not pass -fopenmp there by itself.
target_link_options(pi PRIVATE -fopenmp ${offload})
# GCC 12 would otherwise warn of text relocations.
target_link_options(pi PRIVATE -no-pie)

enable_testing()
add_test(NAME pi COMMAND pi)
