// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, int *a, const int *op) {
  for (int i = 0; i < n; i++) {
    switch (op[i]) {
    default: a[i] -= 1;
    case 1: case 2: a[i] *= 3; if (a[i] > 20) break; a[i] += 100;
    case 3: if (a[i] & 1) continue; a[i] ^= 5; break;
    case 4: break;
    }
    a[i] += 1000;
  }
}

int main(void) {
  int a[37], op[37];
  FILL(a, 37, q);
  FILL(op, 37, q % 6);
  kernel(37, a, op);
  SHOW(a, 37);
}
