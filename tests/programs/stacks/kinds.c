/* A kernel for each way of using the stack.  It is only compiled.  */
#include <math.h>

#pragma omp declare target
__attribute__((noipa)) int large(int index)
{
    volatile char frame[100000];
    return frame[index] = 1;
}

__attribute__((noipa)) int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int (*volatile pointer)(int) = large;
#pragma omp end declare target

void everyday(double *x, int n)
{
#pragma omp target teams distribute parallel for simd map(x[:n])
    for (int i = 0; i < n; i++)
        x[i] = pow(x[i], 1.4) + exp(x[i]);
}

void calling(int *x, int n)
{
#pragma omp target parallel for map(x[:n])
    for (int i = 0; i < n; i++)
        x[i] = large(x[i]);
}

void pointing(int *x)
{
#pragma omp target map(x[:1])
    *x = pointer(*x);
}

void recursive(int *x)
{
#pragma omp target map(x[:1])
    *x = fibonacci(*x);
}

void variable(int *x)
{
#pragma omp target map(x[:1])
    {
        volatile int array[*x];
        *x = array[0] = 1;
    }
}

void tasking(int *x)
{
#pragma omp target parallel map(x[:1])
#pragma omp task
    *x = 1;
}

int main(void) {}
