// script: interchange i j
// build: -DSHIFTED
#include <stdio.h>
#ifdef SHIFTED
#define NEXT(j) ((j) + 1)
#else
#define NEXT(j) (j)
#endif
int a[9][10];
void kernel(int n) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = a[i - 1][NEXT(j)] + i + j;
#pragma endscop
}
int main(void) {
  kernel(9);
  printf("%d\n", a[8][1]);
}
