// Other ways to count: !=, while, a remainder loop, i-- > 0, continue, && and || in a bound, commas.
#include "harness.h"

void kernel(int n, size_t m, float x[20], float A[20][9], long seen[3])
{
  int i, k;
  size_t r = 77;
  float s;
#pragma scop
  for (i = 0; i != n; ++i)
    x[i] += 1;
  for (i = 0; i < (n & ~3); i += 4)
    x[i] += x[i + 3];
  for (; i < n; i++)
    x[i] *= 3;
  k = 1;
  while (k < n && 2 * k <= 15) {
    x[k] -= x[k - 1];
    k += 2;
  }
  for (r = m; r-- > 0;)
    for (int j = 0; j < n || j < 2; j++) {
      if (j == 3)
        continue;
      if (A[j][r] < 0)
        continue;
      A[j][r] += A[j][r + 1];
    }
  for (s = 0, k = n; k > 0; k--, s += 0.5f)
    x[k] = x[k] * s + i;
#pragma endscop
  seen[0] = i, seen[1] = k, seen[2] = (long)r;
}

int main(void)
{
  float x[20], A[20][9];
  long seen[3];
  for (int call = 0; call < 3; call++) {
    FILL(float, x, 1);
    FILL(float, A, 2);
    kernel((int[]){14, 0, 3}[call], (int[]){8, 2, 0}[call], x, A, seen);
    PRINT(float, x);
    PRINT(float, A);
    PRINT(long, seen);
  }
}
