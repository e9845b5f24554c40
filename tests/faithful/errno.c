// script: unroll i 2
// or: refuse
#include <errno.h>
#include <math.h>
#include <stdio.h>
int kernel(int n, const double *restrict x, double *restrict root) {
  errno = 0;
#pragma scop
  for (int i = 0; i < n; i++) root[i] = sqrt(x[i]);
#pragma endscop
  return errno == EDOM;
}
int main(void) {
  double x[6] = {1, 4, -1, 9, 16, 25}, root[6];
  printf("bad input: %d\n", kernel(6, x, root));
  for (int i = 0; i < 6; i++) printf("%g\n", fabs(root[i]));
}
