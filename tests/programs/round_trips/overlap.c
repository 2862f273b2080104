/* An upload, a download and a kernel are in flight together.  */
#include "../queued/gate.h"
#include "emulator.h"

enum { SIZE = 3 * MIB + 5 };

int main(void)
{
    require_device();
    char *up = malloc(SIZE), *down = calloc(SIZE, 1);
    char *one = acc_malloc(SIZE), *two = acc_malloc(SIZE);
    for (int i = 0; i < SIZE; i++)
        up[i] = i % 251;
    acc_memcpy_to_device(two, up, SIZE);
    long kernels = counter("kernels");
    close_gate(1);
    while (counter("kernels") == kernels)
        usleep(100);

    long blits = counter("blits");
    long sent = counter("bytes_host_to_device"), fetched = counter("bytes_device_to_host");
    acc_memcpy_to_device_async(one, up, SIZE, 2);
    acc_memcpy_from_device_async(down, two, SIZE, 3);
    /* With the emulator's latency, each takes several round trips.  */
    int are_both_under_way = 0;
    while (!acc_async_test(2) || !acc_async_test(3)) {
        long down_so_far = counter("bytes_device_to_host") - fetched;
        long up_so_far = counter("bytes_host_to_device") - sent;
        are_both_under_way |= up_so_far > 0 && up_so_far < SIZE && down_so_far > 0
                              && counter("bytes_device_to_host") - fetched < SIZE;
        usleep(100);
    }
    CHECK(are_both_under_way && !acc_async_test(1));
    CHECK_EQ(counter("blits"), blits);
    open_gate();
    CHECK_EQ(memcmp(up, down, SIZE), 0);
    acc_memcpy_from_device(memset(down, 0, SIZE), one, SIZE);
    CHECK_EQ(memcmp(up, down, SIZE), 0);
    return pass();
}
