// lesson: The distance (1, -1) makes interchange and tiling illegal until j is skewed.
// sizes: n=6000 m=6000
#include <stdio.h>

void antidiagonal(int n, int m, double A[n][m])
{
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m - 1; j++)
      A[i][j] = 0.5 * A[i - 1][j + 1] + A[i][j];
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
  double A[n][m];
  fill((double *)A, sizeof A, 1);
  antidiagonal(n, m, A);
  print((double *)A, sizeof A);
}

int main(void)
{
  run(1, 1);
  run(3, 7);
  run(37, 67);
  return 0;
}
