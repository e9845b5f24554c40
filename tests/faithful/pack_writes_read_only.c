// script: tile i 4; pack t at i_t
#include <stdio.h>
static const int table[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
void clamp(int n, int *restrict t) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (t[i] > 100)
      t[i] = 100;
#pragma endscop
}
int main(void) {
  clamp(9, (int *)table);
  for (int i = 0; i < 9; i++) printf("%d ", table[i]);
  printf("\n");
}
