// script: tile i j 262144; pack A at j_t
#include <stdio.h>
double o[2];
void f(int n, double A[restrict n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      o[i] += A[j][i];
#pragma endscop
}
int main(void) {
  double a[2][2] = {{1, 2}, {3, 4}};
  f(2, a);
  printf("%g %g\n", o[0], o[1]);
}
