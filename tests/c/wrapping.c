// Unsigned and narrow arithmetic that wraps, in conditions, subscripts and bounds.
#include "harness.h"

void kernel(unsigned n, unsigned m, int from, double *a, double table[256])
{
#pragma scop
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++)
      if (j - 1 < m - 2)
        a[i * m + j] += a[i * m + j - 1];
  for (int i = from; i < n; i++)
    table[(unsigned char)(i * 40 - 3)] += i;
  for (unsigned char c = 0; c < m; c++)
    table[c] *= 0.5;
#pragma endscop
}

int main(void)
{
  double a[100], table[256];
  for (int call = 0; call < 4; call++) {
    FILL(double, a, 1);
    FILL(double, table, 2);
    kernel((int[]){13, 4, 0, 9}[call], (int[]){7, 1, 0, 2}[call], (int[]){0, -1, 0, 2}[call], a, table);
    PRINT(double, a);
    PRINT(double, table);
  }
}
