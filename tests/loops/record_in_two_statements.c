// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

int kernel(int n, const float *v) {
  float top = -1;
  int at = -1;
  for (int i = 0; i < n; i++) {
    at = v[i] > top ? i : at;
    top = v[i] > top ? v[i] : top;
  }
  return at + (int)top;
}

int main(void) {
  float v[99];
  FILL(v, 99, q * 37 % 41);
  int at[99];
  FILL(at, 99, kernel(q + 1, v));
  SHOW(at, 99);
}
