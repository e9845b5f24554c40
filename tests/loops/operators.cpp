// expect: vectorizable
#include <complex>
#include <cstdio>
#include <vector>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

struct Vec {
  float x, y;
  Vec(float x = 0, float y = 0) : x(x), y(y) {}
  Vec operator*(float s) const { return Vec(x * s, y * s); }
  Vec &operator+=(const Vec &o) { x += o.x; y += o.y; return *this; }
};

void kernel(int n, Vec *at, std::vector<std::complex<float>> &z, const float &dt) {
  for (int i = 0; i < n; i++) {
    z[i] = std::conj(z[i]) * z[i] + std::complex<float>(dt, std::norm(z[i]));
    at[i] += Vec{z[i].real(), z[i].imag()} * dt;
  }
}

int main() {
  Vec at[19];
  std::vector<std::complex<float>> z(19);
  FILL(z, 19, std::complex<float>(q * 0.3f, 2 - q));
  kernel(19, at, z, 0.25f);
  kernel(19, at, z, at[4].x);
  SHOW((float *)at, 38);
}
