// lesson: A triangular product: tiles on the diagonal are only partly full.
// sizes: n=1000 m=800
#include <stdio.h>

void syrk(int n, int m, double C[n][n], double A[n][m])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < m; k++)
        C[i][j] += A[i][k] * A[j][k];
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
  double C[n][n], A[n][m];
  fill((double *)C, sizeof C, 1);
  fill((double *)A, sizeof A, 2);
  syrk(n, m, C, A);
  print((double *)C, sizeof C);
}

int main(void)
{
  run(1, 1);
  run(7, 3);
  run(41, 35);
  return 0;
}
