// lesson: One arm of an `if` writes what the other reads a trip later, so the arms must be separated.
// sizes: n=30000000
#include <stdio.h>

void arms(int n, float x[n], float y[n])
{
#pragma scop
  for (int i = 0; i < n - 1; i++) {
    if (y[i] > 0)
      y[i] = x[i] + 1;
    else
      x[i + 1] = 2 * y[i];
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
  arms(n, x, y);
  print(x, sizeof x);
  print(y, sizeof y);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
