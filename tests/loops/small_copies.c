// expect: vectorizable
#include <stdio.h>
#include <string.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, float *to, const float *from) {
  for (int i = 0; i < n; i++) {
    memcpy(to + 4 * i, from + 3 * i, 3 * sizeof(float));
    memset(&to[4 * i + 3], 0, sizeof(float));
  }
}

int main(void) {
  float to[76], from[57];
  FILL(from, 57, q);
  kernel(19, to, from);
  SHOW(to, 76);
}
