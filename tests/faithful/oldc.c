/* script: tile i j 4
   build: -std=c89 -pedantic-errors */
#include <stdio.h>
static double a[9][9];
void kernel(int n) {
  int i, j;
#pragma scop
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) a[i][j] = i - j;
#pragma endscop
}
int main(void) {
  kernel(9);
  printf("%f\n", a[7][2]);
  return 0;
}
