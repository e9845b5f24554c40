// script: unroll i 2
// or: refuse
#include <stdio.h>
typedef unsigned long __attribute__((may_alias)) word;
int first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8}, *from = first, out[4];
void kernel(int n, word *slot, word value) {
#pragma scop
  for (int i = 0; i < n; i++) {
    out[i] = from[i];
    slot[0] = value;
  }
#pragma endscop
}
int main(void) {
  kernel(4, (word *)&from, (word)second);
  for (int i = 0; i < 4; i++) printf("%d\n", out[i]);
}
