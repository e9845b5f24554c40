// lesson: A reduction: vector lanes change the order of the sum, so they need fastmath.
// sizes: n=20000000
#include <stdio.h>

double dot(int n, double x[n], double y[n])
{
  double sum = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
#pragma endscop
  return sum;
}

static void fill(double *values, size_t bytes, int seed)
{
  for (size_t at = 0; at < bytes / sizeof *values; at++)
    values[at] = ((int)((at * 37 + seed * 11) % 101) - 50) / 23.0;
}

static void run(int n)
{
  double x[n], y[n];
  fill(x, sizeof x, 1);
  fill(y, sizeof y, 2);
  printf("%a\n", dot(n, x, y));
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
