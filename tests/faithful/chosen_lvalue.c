// script: tile i 4
#include <assert.h>
#include <stdio.h>
int a[9];
void kernel(int k) {
  int n = 5, m = 1;
  assert(k > 0);
  __builtin_choose_expr(1, n, m) = 8;
  __real__ m = 2;
#pragma scop
  for (int i = m; i < n; i++) a[i] = i + k;
#pragma endscop
}
int main(void) {
  kernel(1);
  for (int i = 0; i < 9; i++) printf("%d\n", a[i]);
}
