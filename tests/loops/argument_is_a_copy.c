// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

static int exchange(int *slot, int value) { int old = *slot; *slot = 2 * value; return old + value; }

void kernel(int n, int *a, int *b) {
  for (int i = 0; i < n; i++) b[i] = exchange(&a[i], a[i]);
}

int main(void) {
  int a[23], b[23];
  FILL(a, 23, q - 9);
  kernel(23, a, b);
  SHOW(a, 23);
  SHOW(b, 23);
}
