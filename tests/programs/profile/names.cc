// A clause that names a pointer to a container's storage, in an async construct.
#include <cstdio>
#include <openacc.h>
#include <vector>

int main()
{
    std::vector<double> cells(9000, 1);
    double *data = cells.data();
    for (int step = 0; step < 3; step++) {
#pragma acc serial copy(data[:9000]) async(1)
        data[0] += acc_on_device(acc_device_radeon);
    }
#pragma acc wait
    std::puts(cells[0] == 4 ? "PASS" : "FAIL");
}
