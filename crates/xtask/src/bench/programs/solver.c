/* Heat conduction in a plate with cold edges, by implicit Euler steps.  Each step solves its
   linear system with conjugate gradients, in 43 regions of which 17 are reductions.  */
#include <math.h>
#include <stdlib.h>

#include "application.h"

/* A fixed number of iterations keeps the work the same on a device that skips kernels.  */
enum { ITERATIONS = 8 };

struct plate {
    /* These include the edges, where every field stays zero.  */
    int nx, ny;
    double conductivity, dx, dt;
    double *temperature, *residual, *direction, *product;
};

static struct plate plate = {.nx = 18, .ny = 14, .conductivity = 0.5, .dx = 0.1, .dt = 0.002};

/* OUT = IN - FOURIER * (the five-point Laplacian of IN).  */
static void apply_operator(int nx, int ny, double fourier, const double *in, double *out)
{
#pragma omp target teams distribute parallel for collapse(2)
    for (int j = 1; j < ny - 1; j++)
        for (int i = 1; i < nx - 1; i++) {
            int at = j * nx + i;
            double around = in[at - 1] + in[at + 1] + in[at - nx] + in[at + nx];
            out[at] = in[at] - fourier * (around - 4 * in[at]);
        }
}

static double dot(int n, const double *x, const double *y)
{
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void axpby(int n, double a, const double *x, double b, double *y)
{
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
        y[i] = a * x[i] + b * y[i];
}

static double fourier_number(void)
{
    return plate.conductivity * plate.dt / (plate.dx * plate.dx);
}

void time_step(void)
{
    int nx = plate.nx, ny = plate.ny, n = nx * ny;
    double *u = plate.temperature, *r = plate.residual, *p = plate.direction, *q = plate.product;
    double fourier = fourier_number();

    /* The old temperature is both the right-hand side and the first guess.  */
    apply_operator(nx, ny, fourier, u, q);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
        p[i] = r[i] = u[i] - q[i];
    double norm = dot(n, r, r);

    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        apply_operator(nx, ny, fourier, p, q);
        double alpha = norm / dot(n, p, q);
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; i++) {
            u[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        double old_norm = norm;
        norm = dot(n, r, r);
        axpby(n, 1, r, norm / old_norm, p);
    }
}

static double *new_field(void)
{
    double *field = calloc(plate.nx * plate.ny, sizeof *field);
    if (field == NULL)
        abort();
    return field;
}

static double *hot_spot(void)
{
    double *u = new_field();
    for (int j = 1; j < plate.ny - 1; j++)
        for (int i = 1; i < plate.nx - 1; i++) {
            double x = i * plate.dx - 0.7, y = j * plate.dx - 0.5;
            u[j * plate.nx + i] = exp(-(x * x + y * y) / 0.05);
        }
    return u;
}

int set_up(void)
{
    int n = plate.nx * plate.ny;
    double *u = plate.temperature = hot_spot(), *r = plate.residual = new_field();
    double *p = plate.direction = new_field(), *q = plate.product = new_field();
#pragma omp target enter data map(to : u[:n], r[:n], p[:n], q[:n])
    return 1;
}

/* The same step on the host, by another method: Gauss-Seidel sweeps.  */
static void reference_step(const double *old, double *u)
{
    int nx = plate.nx;
    double fourier = fourier_number();
    for (int sweep = 0; sweep < 50; sweep++)
        for (int j = 1; j < plate.ny - 1; j++)
            for (int i = 1; i < nx - 1; i++) {
                int at = j * nx + i;
                double around = u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx];
                u[at] = (old[at] + fourier * around) / (1 + 4 * fourier);
            }
}

double error_after(int steps)
{
    double *expected = hot_spot();
    for (int step = 0; step < steps; step++) {
        double *next = new_field();
        reference_step(expected, next);
        free(expected);
        expected = next;
    }

    int n = plate.nx * plate.ny;
    double *u = plate.temperature, error = 0;
#pragma omp target update from(u[:n])
    for (int i = 0; i < n; i++)
        error += fabs(u[i] - expected[i]);
    free(expected);
    return error;
}
