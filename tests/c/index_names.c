// Locals that only name an index, a bound or a row, and small pure functions.
#include "harness.h"

static inline int min(int a, int b) { return a < b ? a : b; }
static double clamp(double x, double top)
{
  if (x > top)
    return top;
  return x;
}

void kernel(int n, int m, int ld, double *c, const double *a)
{
  int up = 1, j2;
#pragma scop
  for (int i = 0; i < n - up; i++) {
    const int last = min(i + 3, m);
    const double *row = &a[(i + up) * ld];
    for (int j = 0; j < last; j++) {
      int at = i * m + j;
      j2 = m - 1 - j;
      c[at] = clamp(c[at + m] + *(row + j2), 2.5) + at;
    }
  }
#pragma endscop
}

int main(void)
{
  double c[100], a[130];
  for (int call = 0; call < 3; call++) {
    FILL(double, c, 1);
    FILL(double, a, 2);
    kernel((int[]){13, 1, 5}[call], 7, (int[]){9, 7, 3}[call], c, a);
    PRINT(double, c);
  }
}
