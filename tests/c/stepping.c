// Pointers and integers that step inside expressions, and a counter that starts where the caller says.
#include "harness.h"

int kernel(int n, int m, int stride, int k, const double *from, double *to, double *list)
{
#pragma scop
  while (n--) {
    for (int j = 0; j < m; j++) {
      *to++ = from[j] * 2;
      list[++k] = from[j] + n;
    }
    from += stride;
  }
#pragma endscop
  return k + 1000 * n;
}

int main(void)
{
  double from[100], to[100], list[100];
  for (int call = 0; call < 5; call++) {
    FILL(double, from, 1);
    FILL(double, to, 2);
    FILL(double, list, 3);
    int n = (int[]){7, 7, 0, 7, 7}[call], m = (int[]){9, 9, 9, -2, 9}[call], stride = (int[]){11, 3, 9, 9, 9}[call];
    printf("%d\n", kernel(n, m, stride, 2 * call - 1, from, call == 4 ? from + 1 : to, list));
    PRINT(double, from);
    PRINT(double, to);
    PRINT(double, list);
  }
}
