// lesson: A recurrence blocks the whole loop: distribute it, and the other half vectorizes.
// sizes: n=10000000
#include <stdio.h>

void fission(int n, double a[n], double b[n], double c[n])
{
#pragma scop
  for (int i = 1; i < n; i++) {
    a[i] = 0.5 * a[i - 1] + b[i];
    c[i] = a[i] * b[i] / (1 + c[i] * c[i]);
  }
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
  double a[n], b[n], c[n];
  fill(a, sizeof a, 1);
  fill(b, sizeof b, 2);
  fill(c, sizeof c, 3);
  fission(n, a, b, c);
  print(a, sizeof a);
  print(c, sizeof c);
}

int main(void)
{
  run(1);
  run(7);
  run(101);
  return 0;
}
