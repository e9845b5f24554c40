// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int k, const int *count, int *a) {
  for (int i = 0; i < count[k]; i++) a[i] = 3;
}

int main(void) {
  int a[40];
  FILL(a, 40, 30);
  kernel(1, a, a);
  SHOW(a, 40);
}
