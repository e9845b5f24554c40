// What a loop's header does after the counter's step sees the stepped counter.
#include "harness.h"

void kernel(int n, double A[12][12], double *before, double *after)
{
#pragma scop
  for (int i = 0; i < n; before[i] += A[i][0], i += 2, after[i] += i)
    for (int j = 0; j < n; j++)
      A[i][j] *= 3;
#pragma endscop
}

int main(void)
{
  double A[12][12], before[12], after[12];
  FILL(double, A, 1);
  FILL(double, before, 2);
  FILL(double, after, 3);
  kernel(9, A, before, after);
  PRINT(double, A);
  PRINT(double, before);
  PRINT(double, after);
}
