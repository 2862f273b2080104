/* The device's mathematical library against the host's.  */
#include <math.h>

#include "device.h"

enum { POINTS = 24, DOUBLES = 10, FUNCTIONS = 14 };

static void evaluate(double x, double *results)
{
    results[0] = sqrt(x);
    results[1] = sin(x);
    results[2] = cos(x);
    results[3] = exp(-x);
    results[4] = log(x);
    results[5] = pow(x, 2.5);
    results[6] = atan2(x, 3);
    results[7] = tanh(x);
    results[8] = floor(x) / 7;
    results[9] = fmod(x, 0.7);
    results[10] = sqrtf(x);
    results[11] = sinf(x);
    results[12] = expf(-x);
    results[13] = logf(x);
}

int main(void)
{
    require_device();

    double points[POINTS], results[POINTS][FUNCTIONS];
    for (int i = 0; i < POINTS; i++)
        points[i] = 0.1 + 0.83 * i;

#pragma omp target teams distribute parallel for num_teams(2) map(to : points) map(from : results)
    for (int i = 0; i < POINTS; i++) {
        assert_on_device();
        evaluate(points[i], results[i]);
    }

    for (int i = 0; i < POINTS; i++) {
        double expected[FUNCTIONS];
        evaluate(points[i], expected);
        for (int f = 0; f < FUNCTIONS; f++) {
            double tolerance = (f < DOUBLES ? 1e-14 : 1e-6) * fabs(expected[f]);
            if (!(fabs(results[i][f] - expected[f]) <= tolerance))
                FAIL("function %d of %g is %a, not %a", f, points[i], results[i][f], expected[f]);
        }
    }
    return pass();
}
