// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

short *kernel(unsigned n, short *to, const short *from) {
  do *to++ = *from++ >> 1; while (--n);
  return to;
}

int main(void) {
  short a[40] = {0}, b[40];
  FILL(b, 40, q * 7);
  printf("%d\n", (int)(kernel(37, a, b) - a));
  printf("%d\n", (int)(kernel(1, a + 38, b) - a));
  SHOW(a, 40);
}
