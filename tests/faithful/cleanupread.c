// script: unroll i 2
// or: refuse
#include <stdio.h>
static int a[9];
static void progress(int *done) { printf("%d done\n", *done); }
void kernel(int n) {
  int i __attribute__((cleanup(progress))) = 0;
#pragma scop
  for (i = 0; i < n; i++) a[i] = 3 * i;
#pragma endscop
}
int main(void) {
  kernel(9);
  for (int i = 0; i < 9; i++) printf("%d\n", a[i]);
}
