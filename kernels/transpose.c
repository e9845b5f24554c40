// lesson: One access is strided in either loop order, so only tiling helps.
// sizes: n=4096 m=4096
#include <stdio.h>

void transpose(int n, int m, double A[n][m], double B[m][n])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      B[j][i] = A[i][j];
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
  double A[n][m], B[m][n];
  fill((double *)A, sizeof A, 1);
  fill((double *)B, sizeof B, 2);
  transpose(n, m, A, B);
  print((double *)B, sizeof B);
}

int main(void)
{
  run(1, 1);
  run(3, 7);
  run(37, 67);
  return 0;
}
