// script: tile i 2
// or: refuse
#include <stdio.h>
void f(int n) {
#pragma scop
  _Alignas(4096) float t[8];
  for (int i = 0; i < 8; i++)
    t[i] = i + n;
#pragma endscop
  printf("%s %g\n", (unsigned long)t % 4096 ? "misaligned" : "aligned", t[3]);
}
int main(void) { f(1); }
