/* Integrates 4 / (1 + x^2) over [0, 1] on the GPU, with OpenMP. */

#include <math.h>
#include <omp.h>
#include <stdio.h>

int main(void)
{
    const int steps = 20000;
    const double width = 1.0 / steps;
    double sum = 0;
    int on_host = 0;

#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(| : on_host)
    for (int i = 0; i < steps; i++) {
        double x = (i + 0.5) * width;
        sum += 4 / (1 + x * x);
        on_host |= omp_is_initial_device();
    }

    double pi = sum * width;
    printf("pi = %.9f, computed on the %s\n", pi, on_host ? "host" : "GPU");
    return on_host || fabs(pi - M_PI) > 1e-9;
}
