// lesson: Tiling i and j is legal as written; tiling k too needs another schedule first (auto).
// sizes: n=1024
#include <stdio.h>

void lu(int n, double A[n][n])
{
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        A[i][j] -= A[i][k] * A[k][j];
      A[i][j] /= A[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++)
        A[i][j] -= A[i][k] * A[k][j];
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
  double A[n][n];
  fill((double *)A, sizeof A, 1);
  for (int i = 0; i < n; i++)
    A[i][i] += 4 * n;
  lu(n, A);
  print((double *)A, sizeof A);
}

int main(void)
{
  run(1);
  run(6);
  run(43);
  return 0;
}
