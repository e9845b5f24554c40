// lesson: An imperfect nest: tiling splits the scaling off from the product.
// sizes: ni=1000 nj=1100 nk=1200
#include <stdio.h>

void gemm(int ni, int nj, int nk, double alpha, double beta, double C[ni][nj], double A[ni][nk], double B[nk][nj])
{
#pragma scop
  for (int i = 0; i < ni; i++) {
    for (int j = 0; j < nj; j++)
      C[i][j] *= beta;
    for (int k = 0; k < nk; k++)
      for (int j = 0; j < nj; j++)
        C[i][j] += alpha * A[i][k] * B[k][j];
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

static void run(int ni, int nj, int nk)
{
  double C[ni][nj], A[ni][nk], B[nk][nj];
  fill((double *)C, sizeof C, 1);
  fill((double *)A, sizeof A, 2);
  fill((double *)B, sizeof B, 3);
  gemm(ni, nj, nk, 1.5, 1.2, C, A, B);
  print((double *)C, sizeof C);
}

int main(void)
{
  run(1, 1, 1);
  run(3, 7, 5);
  run(37, 41, 35);
  return 0;
}
