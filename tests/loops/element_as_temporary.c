// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, int at, float *restrict held, float *restrict a, const float *restrict b) {
  for (int i = 0; i < n; i++) {
    held[at] = a[i] - held[at + 1];
    a[i] = held[at] * b[i];
  }
}

int main(void) {
  float held[3] = {1, 2, 3}, a[50], b[50];
  FILL(a, 50, q);
  FILL(b, 50, q % 5);
  kernel(50, 1, held, a, b);
  SHOW(a, 50);
  SHOW(held, 3);
}
