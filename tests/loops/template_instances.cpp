// expect: vectorizable
#include <array>
#include <cstdio>
#include <vector>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

template <typename T, int Step> void kernel(std::array<T, 40> &v, T by) {
  for (std::size_t i = 0; i < v.size() / Step; i++) v[i * Step] = v[i * Step] / by;
}

int main() {
  std::array<float, 40> a;
  std::array<int, 40> b;
  FILL(a, 40, q);
  FILL(b, 40, q);
  kernel<float, 1>(a, 3);
  kernel<float, 2>(a, 3);
  kernel<int, 1>(b, 3);
  SHOW(a, 40);
  SHOW(b, 40);
}
