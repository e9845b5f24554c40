// lesson: The short filter loops are reductions; the loop to vectorize is j, outside them.
// sizes: n=2000 m=2000 r=5
#include <stdio.h>

void convolution(int n, int m, int r, double out[n][m], double in[n + r][m + r], double w[r][r])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int p = 0; p < r; p++)
        for (int q = 0; q < r; q++)
          out[i][j] += w[p][q] * in[i + p][j + q];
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

static void run(int n, int m, int r)
{
  double out[n][m], in[n + r][m + r], w[r][r];
  fill((double *)out, sizeof out, 1);
  fill((double *)in, sizeof in, 2);
  fill((double *)w, sizeof w, 3);
  convolution(n, m, r, out, in, w);
  print((double *)out, sizeof out);
}

int main(void)
{
  run(1, 1, 1);
  run(3, 7, 2);
  run(35, 41, 3);
  return 0;
}
