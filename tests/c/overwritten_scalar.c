// Fusing makes the second loop write a copy of `t`, so that the generated function only reads `t`.
#include "harness.h"

void kernel(int n, double t, double a[9], double b[9])
{
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] += t;
  for (int i = 0; i < n; i++) {
    t = b[i] + 1;
    b[i] = t * t;
  }
#pragma endscop
}

int main(void)
{
  double a[9], b[9];
  FILL(double, a, 1);
  FILL(double, b, 2);
  kernel(9, 0.5, a, b);
  PRINT(double, a);
  PRINT(double, b);
}
