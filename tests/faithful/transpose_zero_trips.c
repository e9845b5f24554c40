// script: transpose A
#include <stdio.h>
double o[2];
void f(int steps, int n, int m, double A[restrict n][m]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++)
        o[t] += A[i][j];
#pragma endscop
}
int main(void) {
  f(0, 2000000, 2000000, 0);
  printf("%g %g\n", o[0], o[1]);
}
