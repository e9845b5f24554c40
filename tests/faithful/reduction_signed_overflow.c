// script: vectorize i 2
// build: -ftrapv
#include <limits.h>
#include <stdio.h>
int a[2][2] = {{INT_MAX, -INT_MAX}, {INT_MAX, -INT_MAX}};
int f(int n) {
  int s = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      s += a[i][j];
#pragma endscop
  return s;
}
int main(void) { printf("%d\n", f(2)); }
