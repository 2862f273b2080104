// Mistakes that fault. With a second argument, each follows the advice that it gets.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#pragma omp declare target
struct Shape {
  virtual int sides() const { return 0; }
};
struct Square : Shape {
  int sides() const override { return 4; }
};
__attribute__((noipa)) static int ask(const Shape *shape) { return shape->sides(); }
__attribute__((noipa)) static int apply(int (*f)(int), int x) { return f(x); }
#pragma omp end declare target

static int square(int x) { return x * x; }
#ifdef INDIRECT
#pragma omp declare target enter(square) indirect
#endif

__attribute__((noipa)) static int pointer(bool mended) {
  int *p = static_cast<int *>(std::calloc(64, sizeof *p));
#pragma omp target data map(p[0 : 64]) if (mended)
#pragma omp target teams distribute parallel for num_teams(1) // unmapped
  for (int i = 0; i < 64; i++) p[i] = i;
  return p[4];
}

__attribute__((noipa)) static int function(bool mended) {
  int (*f)(int) = square, result;
#pragma omp target firstprivate(f) map(from : result) // function
  result = apply(mended ? square : f, 2);
  return result;
}

__attribute__((noipa)) static int method(bool mended) {
  Square shape;
  int result;
#pragma omp target map(to : shape) map(from : result) // virtual
  result = mended ? shape.Square::sides() : ask(&shape);
  return result;
}

int main(int argc, char **argv) {
  auto is = [&](const char *mistake) { return std::strcmp(argv[1], mistake) == 0; };
  auto run = is("unmapped") ? pointer : is("function") ? function : method;
  std::puts(run(argc > 2) == 4 ? "PASS" : "FAIL");
}
