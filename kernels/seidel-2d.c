// lesson: An update in place: every loop carries a dependence, and tiling needs skews.
// sizes: steps=20 n=1500
#include <stdio.h>

void seidel_2d(int steps, int n, double A[n][n])
{
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        A[i][j] = 0.2 * (A[i][j] + A[i][j - 1] + A[i][j + 1] + A[i - 1][j] + A[i + 1][j]);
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
  double A[n][n];
  fill((double *)A, sizeof A, 1);
  seidel_2d(steps, n, A);
  print((double *)A, sizeof A);
}

int main(void)
{
  run(0, 1);
  run(3, 7);
  run(11, 43);
  return 0;
}
