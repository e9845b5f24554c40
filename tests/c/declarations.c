// Declarations that outlast the region, shadowed names, local types and arrays, and chained assignments.
#include <math.h>
#include "harness.h"

double weights[5] = {1, 2, 3, 4, 5};

void kernel(int n, double A[9][4], double *total, char *flags)
{
  typedef float real;
  enum { WIDE = 4 };
  register double last = 0;
  double t = 2, a, b;
#pragma scop
  double sum = 0.5, best = -INFINITY;
  int count;
  count = 0;
  for (int i = 0; i < n; i++) {
    real acc[WIDE] = {1};
    for (int n = 0; n < WIDE; n++) {
      double t = A[i][n];
      acc[n] += t;
      for (int i = 0; i < (int)(sizeof weights / sizeof *weights); i++)
        sum += weights[i] * t;
    }
    a = b = acc[0] * t;
    last = A[i][1] = a + b + acc[3];
    best = fmax(best, last);
    *total += sum;
    flags[i] = (_Bool)(last > 3) + 'a';
    count++;
  }
#pragma endscop
  printf("%a %a %a %d\n", sum, best, last, count);
}

int main(void)
{
  double A[9][4], total = 1;
  char flags[9] = {0};
  FILL(double, A, 1);
  kernel(9, A, &total, flags);
  kernel(0, A, &total, flags);
  kernel(5, A, &weights[2], flags);
  PRINT(double, A);
  PRINT(double, weights);
  PRINT(char, flags);
  printf("%a\n", total);
}
