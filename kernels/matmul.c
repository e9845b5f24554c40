// lesson: Loop order decides the strides: interchange j and k, then tile and vectorize.
// sizes: ni=1024 nj=1024 nk=1024
#include <stdio.h>

void matmul(int ni, int nj, int nk, double C[ni][nj], double A[ni][nk], double B[nk][nj])
{
#pragma scop
  for (int i = 0; i < ni; i++)
    for (int j = 0; j < nj; j++)
      for (int k = 0; k < nk; k++)
        C[i][j] += A[i][k] * B[k][j];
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
  matmul(ni, nj, nk, C, A, B);
  print((double *)C, sizeof C);
}

int main(void)
{
  run(1, 1, 1);
  run(3, 7, 5);
  run(37, 41, 35);
  return 0;
}
