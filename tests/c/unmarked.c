// No pragma: the nest inside the timing loop is the largest region, and `shifted` points into `a`.
#include "harness.h"

float a[40], B[9][30], *shifted;

void observe(void) { PRINT(float, a); }

void kernel(int n)
{
  shifted = a + 3;
  for (int round = 0; round < 3; round++) {
#pragma GCC unroll 2
    for (int i = 0; i < n; i++)
      for (int j = 0; j < 30; j++)
        shifted[j] += a[j] * 0.25f + B[i][j] * round;
    observe();
  }
}

int main(void)
{
  FILL(float, a, 1);
  FILL(float, B, 2);
  kernel(9);
}
