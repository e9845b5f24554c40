// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

int kernel(int n, const float *v) {
  float top = v[0];
  int at = 0;
  for (int i = 1; i < n; i++)
    if (v[i] > top) { top = v[i]; at = i; }
  return at;
}

int main(void) {
  float v[99];
  FILL(v, 99, q % 7 == 3 ? 0.0f / 0.0f : q * 37 % 41);
  int at[99];
  FILL(at, 99, kernel(q + 1, v));
  SHOW(at, 99);
}
