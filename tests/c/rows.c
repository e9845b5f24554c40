// Subscripts that leave their row: always, only for some sizes, and never thanks to a condition.
#include "harness.h"

void kernel(int n, int m, int w, double A[9][6], double *flat, double *cube, double *wide)
{
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++) {
      flat[i * w + j] += flat[(i - 1) * w + j] * 0.5;
      A[i][0] += j > 0 ? flat[i * w + j - 1] : 1;
      wide[i * m + 2 * j] += wide[i * m + j] * 0.25;
      for (int k = 0; k < 3; k++)
        cube[(k * n + i) * (m + 2) + j + 1] += cube[k * n * (m + 2) + i * (m + 2) + j];
    }
#pragma endscop
}

int main(void)
{
  double A[9][6], flat[100], cube[300], wide[100];
  for (int call = 0; call < 3; call++) {
    FILL(double, A, 1);
    FILL(double, flat, 2);
    FILL(double, cube, 3);
    FILL(double, wide, 4);
    kernel(9, (int[]){6, 5, 0}[call], (int[]){8, 3, 0}[call], A, flat, cube, wide);
    PRINT(double, A);
    PRINT(double, flat);
    PRINT(double, cube);
    PRINT(double, wide);
  }
}
