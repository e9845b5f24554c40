// script: interchange i j
// build: -fopenmp
// keeps: #pragma omp parallel for schedule(static)
#include <stdio.h>
double a[10][10];
void kernel(int n) {
  int i, j;
#ifdef _OPENMP
#pragma omp parallel for private(j) schedule(static)
#endif
  for (i = 0; i < n; i++)
    for (j = 1; j < n; j++) a[i][j] = a[i][j - 1] + i;
}
int main(void) {
  kernel(10);
  printf("%a\n", a[7][9]);
}
