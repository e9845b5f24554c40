// lesson: Stride minus one: a wide load and a shuffle.
// sizes: n=20000000
#include <stdio.h>

void reversed(int n, double x[n], double y[n])
{
#pragma scop
  for (int i = 0; i < n; i++)
    y[i] += 2 * x[n - 1 - i];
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
  double x[n], y[n];
  fill(x, sizeof x, 1);
  fill(y, sizeof y, 2);
  reversed(n, x, y);
  print(y, sizeof y);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
