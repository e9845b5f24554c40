// expect: blocked
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

float *kernel(int n, float *to, const float *from) {
  for (int i = 0; i < n; i++)
    if (from[i] > 0) *to++ = from[i];
  return to;
}

int main(void) {
  float to[30] = {0}, from[30];
  FILL(from, 30, q % 3 - 1);
  printf("%d\n", (int)(kernel(30, to, from) - to));
  SHOW(to, 30);
}
