// lesson: A dependence at distance four: four lanes are safe, and eight are not.
// sizes: n=30000000
#include <stdio.h>

void distance_4(int n, float x[n], float y[n])
{
#pragma scop
  for (int i = 4; i < n; i++)
    x[i] = 0.5f * x[i - 4] + y[i];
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
  distance_4(n, x, y);
  print(x, sizeof x);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
