// lesson: The inner loop walks down a column: interchange makes every stride one.
// sizes: n=4000 m=4000
#include <stdio.h>

void matvec(int n, int m, double A[m][n], double x[m], double y[n])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      y[i] += A[j][i] * x[j];
#pragma endscop
}

static void fill(double *values, size_t bytes, int seed)
{
  for (size_t at = 0; at < bytes / sizeof *values; at++)
    values[at] = ((int)((at * 37 + seed * 11) % 101) - 50) / 23.0;
}

static void print(const double *values, size_t bytes)
{
  for (size_t at = 0; at < bytes / sizeof *values; at++)
    printf("%a\n", values[at]);
}

static void run(int n, int m)
{
  double A[m][n], x[m], y[n];
  fill((double *)A, sizeof A, 1);
  fill(x, sizeof x, 2);
  fill(y, sizeof y, 3);
  matvec(n, m, A, x, y);
  print(y, sizeof y);
}

int main(void)
{
  run(1, 1);
  run(3, 7);
  run(37, 67);
  return 0;
}
