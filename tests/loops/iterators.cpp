// expect: vectorizable
#include <cstdio>
#include <vector>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(std::vector<int> &to, const std::vector<int> &from) {
  auto in = from.begin();
  for (auto out = to.begin(); out != to.end(); ++out, ++in) *out = *in * 3;
}

int main() {
  std::vector<int> a(29), b(29), none;
  FILL(b, 29, q);
  kernel(a, b);
  kernel(none, b);
  SHOW(a, 29);
}
