// script: vectorize i 4
// or: refuse
#include <fenv.h>
#include <stdio.h>
void kernel(int n, const double *restrict a, const double *restrict b, double *restrict q) {
#pragma STDC FENV_ACCESS ON
#pragma scop
  for (int i = 0; i < n; i++)
    if (b[i] != 0) q[i] = a[i] / b[i];
#pragma endscop
}
int main(void) {
  static double a[8] = {1, 2, 3, 4, 5, 6, 7, 8}, b[8] = {1, 0, 1, 0, 1, 2, 0, 4}, q[8];
  feclearexcept(FE_ALL_EXCEPT);
  kernel(8, a, b, q);
  printf("%d %g\n", fetestexcept(FE_DIVBYZERO | FE_INVALID) != 0, q[5]);
}
