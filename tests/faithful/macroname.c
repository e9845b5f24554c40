// script: tile i j 4
#include <stdio.h>
#define i_t 300.0
static double a[9][9];
void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = i - j;
#pragma endscop
}
int main(void) {
  kernel(9);
  printf("%a %a\n", a[7][2], i_t);
}
