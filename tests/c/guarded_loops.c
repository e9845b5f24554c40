// Conditions on data around loops; the second is changed by the loop under it.
#include "harness.h"

void kernel(int n, int m, double A[9][7], double b[9])
{
#pragma scop
  for (int i = 0; i < n; i++) {
    if (A[i][0] > 0)
      for (int j = 1; j < m; j++)
        A[i][j] += A[i][j - 1];
    if (b[i] > 1) {
      for (int j = 0; j < m; j++)
        b[i] -= A[i][j];
    } else
      b[i] = 9;
  }
#pragma endscop
}

int main(void)
{
  double A[9][7], b[9];
  FILL(double, A, 1);
  FILL(double, b, 2);
  kernel(9, 7, A, b);
  PRINT(double, A);
  PRINT(double, b);
}
