// expect: vectorizable
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

namespace grid {
constexpr float floor_value = 0.125f;
float damping = 0.5f;

struct Shape { int width = 0; };
class Field : public Shape {
  std::vector<float> values;
public:
  explicit Field(int w, int h) : values(w * h) { width = w; }
  float &operator()(int y, int x) { return values[y * width + x]; }
  void kernel(int y, Field &other);
};

void Field::kernel(int y, Field &other) {
  for (int x = 0; x < width; ++x) (*this)(y, x) = std::max(std::sqrt(std::abs(other(y, x))) * damping, floor_value);
}
}

int main() {
  grid::Field a(21, 2), b(21, 2);
  FILL(&b(0, 0), 42, 9 - q);
  a.kernel(1, b);
  b.kernel(0, b);
  SHOW(&a(0, 0), 42);
  SHOW(&b(0, 0), 42);
}
