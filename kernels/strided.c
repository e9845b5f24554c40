// lesson: Stride two: lanes are legal, but their loads are not contiguous.
// sizes: n=15000000
#include <stdio.h>

void strided(int n, double z[2 * n], double power[n])
{
#pragma scop
  for (int i = 0; i < n; i++)
    power[i] = z[2 * i] * z[2 * i] + z[2 * i + 1] * z[2 * i + 1];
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
  double z[2 * n], power[n];
  fill(z, sizeof z, 1);
  fill(power, sizeof power, 2);
  strided(n, z, power);
  print(power, sizeof power);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
