// A pointer that reaches the loop's own bound and a scalar, and rows whose length variable has changed.
#include "harness.h"

int limit;
double scale;

void kernel(int m, double V[][m], int *counts, double *out)
{
  m -= 2;
#pragma scop
  for (int i = 0; i < limit; i++) {
    counts[i] = 3;
    out[i] = scale + 1;
    for (int j = 0; j < m; j++)
      V[i + 1][j] += V[i][j + 1] * scale;
  }
#pragma endscop
}

int main(void)
{
  double V[9][7], out[8] = {0};
  int counts[8] = {0};
  FILL(double, V, 1);
  limit = 8, scale = 0.5;
  kernel(7, V, counts, out);
  limit = 1;
  kernel(7, V, counts, &scale);
  PRINT(double, V);
  PRINT(double, out);
  PRINT(int, counts);
}
