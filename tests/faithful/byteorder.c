// script: reverse i
// or: refuse
#include <stdio.h>
struct __attribute__((scalar_storage_order("big-endian"))) sample { int left, right; };
struct sample wire[6];
void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++) wire[i].left = wire[i].right + 300;
#pragma endscop
}
int main(void) {
  for (int i = 0; i < 6; i++) wire[i].right = 1000 * i;
  kernel(6);
  for (int i = 0; i < 6; i++) printf("%d\n", wire[i].left);
}
