// expect: vectorizable
#include <cstdio>
#include <vector>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(std::vector<std::vector<double>> &m, int r, double gain) {
  auto shaped = [&](double x) { return x < 0 ? 0 : gain * x; };
  for (std::size_t c = 0; c < m[r].size(); c++) m[r][c] = shaped(m[r].at(c));
}

int main() {
  std::vector<std::vector<double>> m(2, std::vector<double>(23));
  FILL(m[1], 23, q - 7);
  kernel(m, 1, 0.3);
  SHOW(m[1], 23);
}
