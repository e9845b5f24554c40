// lesson: A scalar carries a value to the next iteration, which can compute it again instead.
// sizes: n=30000000
#include <stdio.h>

void difference(int n, float x[n], float y[n], float before)
{
#pragma scop
  for (int i = 0; i < n; i++) {
    x[i] = y[i] - before;
    before = y[i];
  }
#pragma endscop
}

static void fill(float *values, size_t bytes, int seed)
{
  for (size_t at = 0; at < bytes / sizeof *values; at++)
    values[at] = ((int)((at * 37 + seed * 11) % 101) - 50) / 23.0f;
}

static void print(const float *values, size_t bytes)
{
  for (size_t at = 0; at < bytes / sizeof *values; at++)
    printf("%a\n", values[at]);
}

static void run(int n)
{
  float x[n], y[n];
  fill(x, sizeof x, 1);
  fill(y, sizeof y, 2);
  difference(n, x, y, 0.5f);
  print(x, sizeof x);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
