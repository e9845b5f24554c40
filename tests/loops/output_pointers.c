// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

static void split(int v, int *low, int *high) {
  if (v < 0) { *low = *high = 0; return; }
  *low = v & 15;
  *high = v >> 4;
}

void kernel(int n, const int *in, int *a, int *b) {
  for (int i = 0; i < n; i++) {
    int low;
    split(in[i], &low, &b[i]);
    a[i] = low + 1;
  }
}

int main(void) {
  int in[23], a[23], b[23];
  FILL(in, 23, q * 29 - 99);
  kernel(23, in, a, b);
  SHOW(a, 23);
  SHOW(b, 23);
}
