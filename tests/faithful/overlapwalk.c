// script: unroll i 2
#include <stdio.h>
void kernel(int n, const int *step, const int *table, int *next) {
#pragma scop
  for (int i = 0; i < n; i++) next[i] = table[12 / step[i]];
#pragma endscop
}
int main(void) {
  int table[13] = {1, 2, 3, 4, 6, 1, 2, 3, 4, 5, 6, 7, 3}, chain[7] = {1};
  kernel(6, chain, table, chain + 1);
  for (int i = 0; i < 7; i++) printf("%d\n", chain[i]);
}
