// Regions in functions whose symbols are hard to read. A comment marks each construct's line.
#include <omp.h>
#include <cstdio>

namespace geo {
template <typename T, int N> struct Grid {
  __attribute__((noipa)) int teams() {
    int count = 0;
#pragma omp target teams map(from : count) // member
    if (omp_get_team_num() == 0) count = omp_get_num_teams();
    return count;
  }
};
} // namespace geo

__attribute__((noipa)) static int solve(int runs) {
#pragma omp target map(runs) // single
  runs += !omp_is_initial_device();
  auto threads = [] {
    int count = 0;
#pragma omp target teams map(from : count) // lambda
#pragma omp parallel
    if (omp_get_team_num() + omp_get_thread_num() == 0) count = omp_get_num_threads();
    return count;
  };
  return 100 * runs + threads();
}

int main() {
  int teams = geo::Grid<double, 2>().teams(), result = solve(0);
  std::printf("teams %d, runs %d, threads %d\n", teams, result / 100, result % 100);
  std::puts(result / 100 == 1 ? "PASS" : "FAIL");
}
