// Host and device print in turn, while std::cout has a buffer of its own.
#include <iostream>

#include "device.h"

int main()
{
    std::ios::sync_with_stdio(false);
    require_device();
    for (int i = 1; i <= 2; i++) {
        std::cout << "host " << i << '\n';
#pragma omp target
        printf("device %d\n", i);
    }
    std::cout << "host 3\n";
#pragma omp parallel num_threads(1)
#pragma omp target nowait
    puts("device 3");
    std::cout << "PASS\n";
}
