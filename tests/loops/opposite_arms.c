// expect: fix
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, float *restrict a, float *restrict c, const float *restrict b) {
  for (int i = 0; i < n - 1; i++)
    if (b[i] < 0) a[i] = c[i] + b[i];
    else c[i + 1] = a[i] * b[i];
}

int main(void) {
  float a[60], b[60], c[60];
  FILL(a, 60, q);
  FILL(b, 60, q * q % 7 - 2);
  FILL(c, 60, -q);
  kernel(60, a, c, b);
  SHOW(a, 60);
  SHOW(c, 60);
}
