// script:
// sizes: n = 10, m = 12
#include <stdio.h>
int a[10][12];
void f(int n, int m) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] = i + j;
}
int main(void) {
  f(10, 12);
  printf("%d\n", a[9][11]);
}
