// lesson: A stencil in three dimensions, where a legal tiling is often slower than none.
// sizes: steps=30 n=160
#include <stdio.h>

void heat_3d(int steps, int n, double A[n][n][n], double B[n][n][n])
{
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          B[i][j][k] = 0.4 * A[i][j][k] + 0.1 * (A[i - 1][j][k] + A[i + 1][j][k] + A[i][j - 1][k] +
                                                 A[i][j + 1][k] + A[i][j][k - 1] + A[i][j][k + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          A[i][j][k] = 0.4 * B[i][j][k] + 0.1 * (B[i - 1][j][k] + B[i + 1][j][k] + B[i][j - 1][k] +
                                                 B[i][j + 1][k] + B[i][j][k - 1] + B[i][j][k + 1]);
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

static void run(int steps, int n)
{
  double A[n][n][n], B[n][n][n];
  fill((double *)A, sizeof A, 1);
  fill((double *)B, sizeof B, 2);
  heat_3d(steps, n, A, B);
  print((double *)A, sizeof A);
  print((double *)B, sizeof B);
}

int main(void)
{
  run(0, 1);
  run(3, 5);
  run(5, 15);
  return 0;
}
