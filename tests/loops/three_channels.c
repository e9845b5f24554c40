// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, short *restrict to, const short *restrict from) {
  for (int i = 0; i < n; i++) {
    to[2 * i] = from[3 * i] + from[3 * i + 2];
    to[2 * i + 1] = from[3 * i + 1];
  }
}

int main(void) {
  short to[2 * 70], from[3 * 70];
  FILL(from, 3 * 70, q * q % 101);
  kernel(70, to, from);
  SHOW(to, 2 * 70);
}
