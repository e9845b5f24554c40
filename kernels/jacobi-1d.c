// lesson: Fusing the two sweeps needs a shift, and tiling across time needs a skew as well.
// sizes: steps=200 n=1000000
#include <stdio.h>

void jacobi_1d(int steps, int n, double A[n], double B[n])
{
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      B[i] = (A[i - 1] + A[i] + A[i + 1]) * 0.33;
    for (int i = 1; i < n - 1; i++)
      A[i] = (B[i - 1] + B[i] + B[i + 1]) * 0.33;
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
  double A[n], B[n];
  fill(A, sizeof A, 1);
  fill(B, sizeof B, 2);
  jacobi_1d(steps, n, A, B);
  print(A, sizeof A);
  print(B, sizeof B);
}

int main(void)
{
  run(0, 1);
  run(3, 7);
  run(35, 101);
  return 0;
}
