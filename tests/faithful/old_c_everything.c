/* script: tile i j 4; vectorize j 2; parallelize i_t
   build: -std=c89 -pedantic-errors -fopenmp */
#include <stdio.h>
void kernel(int n, double (*a)[9], const int *at, const double *v) {
  int i, j;
  double t;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      t = v[at[j]];
      a[i][j] = t * i;
    }
}
int main(void) {
  static double a[9][9], v[2] = {1, 2};
  static int at[9] = {0, 1, 1};
  kernel(9, a, at, v);
  printf("%f\n", a[7][2]);
  return 0;
}
