// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

int kernel(int from, int to, int step, float *v) {
  int i;
  for (i = from; i <= to; i += step) v[i] = 2 * v[i] + i;
  return i;
}

int main(void) {
  float v[99];
  FILL(v, 99, q);
  printf("%d %d %d\n", kernel(17, 98, 3, v), kernel(9, 8, 0, v), kernel(9, 2, -1, v));
  SHOW(v, 99);
}
