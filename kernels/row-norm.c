// lesson: A scalar temporary ties the rows together until it is expanded into an array.
// sizes: n=4000 m=4000
#include <math.h>
#include <stdio.h>

void row_norm(int n, int m, double A[m][n], double norm[n])
{
#pragma scop
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++)
      sum += A[j][i] * A[j][i];
    norm[i] = sqrt(sum);
  }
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
  double A[m][n], norm[n];
  fill((double *)A, sizeof A, 1);
  fill(norm, sizeof norm, 2);
  row_norm(n, m, A, norm);
  print(norm, sizeof norm);
}

int main(void)
{
  run(1, 1);
  run(3, 7);
  run(37, 67);
  return 0;
}
