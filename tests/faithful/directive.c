// script: tile i j 4
// build: -fopenmp
#include <stdio.h>
void kernel(int n, double (*a)[10], double (*b)[10]) {
  _Pragma("omp parallel for")
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = b[j][i] + i;
}
int main(void) {
  static double a[10][10], b[10][10];
  kernel(10, a, b);
  printf("%a\n", a[7][2]);
}
