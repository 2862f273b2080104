/* On every GPU, all that a kernel works on is in that GPU's VRAM.  Its arguments are not.  */
#include "device.h"
#include "emulator.h"

#pragma omp declare target
int variable;
#pragma omp end declare target

/* A volatile local would be in the frame too, but its address might be optimised away.  */
__attribute__((noipa)) static uintptr_t address_of(void *pointer)
{
    return (uintptr_t)pointer;
}

int main(void)
{
    require_device();
    for (int device = 0; device < omp_get_num_devices(); device++) {
        void *small = omp_target_alloc(8, device), *large = omp_target_alloc(8 * MIB, device);
        CHECK_EQ(memory_at(small), device);
        CHECK_EQ(memory_at(large), device);

        int mapped[100];
        uintptr_t data, global, heap, stack;
#pragma omp target data device(device) map(alloc : mapped)
        {
#pragma omp target device(device) map(from : data, global, heap, stack)
            {
                assert_on_device();
                int local = 0;
                data = address_of(mapped);
                global = address_of(&variable);
                heap = address_of(malloc(100));
                stack = address_of(&local);
            }
            CHECK_EQ(memory_at((void *)data), device);
        }
        CHECK_EQ(memory_at((void *)global), device);
        CHECK_EQ(memory_at((void *)heap), device);
        CHECK_EQ(memory_at((void *)stack), device);
    }
    CHECK(counter("kernargs_in_host") > 0);
    CHECK_EQ(counter("kernargs_in_vram"), 0);
    return pass();
}
