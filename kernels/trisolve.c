// lesson: A triangular domain in which each row needs all the rows before it.
// sizes: n=8000
#include <stdio.h>

void trisolve(int n, double L[n][n], double x[n], double b[n])
{
#pragma scop
  for (int i = 0; i < n; i++) {
    x[i] = b[i];
    for (int j = 0; j < i; j++)
      x[i] -= L[i][j] * x[j];
    x[i] /= L[i][i];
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

static void run(int n)
{
  double L[n][n], x[n], b[n];
  fill((double *)L, sizeof L, 1);
  fill(x, sizeof x, 2);
  fill(b, sizeof b, 3);
  for (int i = 0; i < n; i++)
    L[i][i] += 4 * n;
  trisolve(n, L, x, b);
  print(x, sizeof x);
}

int main(void)
{
  run(1);
  run(6);
  run(67);
  return 0;
}
