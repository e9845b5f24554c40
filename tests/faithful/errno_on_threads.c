// script: parallelize i
// build: -fopenmp
#include <errno.h>
#include <math.h>
#include <stdio.h>
void kernel(int n, double *x) {
  for (int i = 0; i < n; i++) x[i] = log(x[i]);
}
int main(void) {
  double x[8] = {1, 1, 1, 1, 1, 1, 1, -1};
  errno = 0;
  kernel(8, x);
  printf("%d\n", errno == EDOM);
}
