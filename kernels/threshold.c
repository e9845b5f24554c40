// lesson: A condition on data becomes a mask on the lanes.
// sizes: n=20000000
#include <stdio.h>

void threshold(int n, double limit, double x[n], double y[n])
{
#pragma scop
  for (int i = 0; i < n; i++)
    if (x[i] > limit)
      y[i] += x[i] - limit;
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
  threshold(n, 0.25, x, y);
  print(y, sizeof y);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
