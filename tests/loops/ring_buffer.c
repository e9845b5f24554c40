// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, int head, int size, float *restrict to, const float *restrict ring) {
  for (int i = 0; i < n; i++) to[i] = 2 * ring[(head + i) % size];
}

int main(void) {
  float to[90], ring[37];
  FILL(ring, 37, q);
  for (int size = 1; size <= 37; size += 9) {
    kernel(90, size - 1, size, to, ring);
    SHOW(to, 90);
  }
}
