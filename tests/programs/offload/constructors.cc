// C++ on the device, and the image's constructors and destructors.
#include "device.h"

#pragma omp declare target
static int constructions;

// The host runs these too, on its own copy of the variable.
__attribute__((constructor)) static void construct()
{
    constructions += omp_is_initial_device() ? 100 : 1;
}

__attribute__((destructor)) static void destruct()
{
    if (!omp_is_initial_device())
        printf("device destructor after %d constructor\n", constructions);
}

template <typename T> class Accumulator {
  public:
    explicit Accumulator(T &result) : result_(result) {}
    ~Accumulator() { result_ = sum_; }
    void operator+=(T value) { sum_ += value; }

  private:
    T &result_;
    T sum_ = 0;
};

static void sum_halves(int count, double &total)
{
    Accumulator<double> accumulator(total);
    auto half = [](int value) { return value / 2.0; };
    for (int i = 1; i <= count; i++)
        accumulator += half(i);
}
#pragma omp end declare target

int main()
{
    require_device();

    int seen = 0;
    double total = 0;
#pragma omp target map(from : seen, total)
    {
        seen = constructions;
        sum_halves(10 * seen, total);
    }
    CHECK_EQ(seen, 1);
    CHECK(total == 27.5);
    return pass();
}
