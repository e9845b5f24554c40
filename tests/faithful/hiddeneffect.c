// script: unroll i 2
// or: refuse
#include <stdio.h>
static int closed, a[9];
static void done(int *value) { closed += *value; }
void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int t __attribute__((cleanup(done))) = a[i] + i;
    a[i] = t;
  }
#pragma endscop
}
int main(void) {
  kernel(9);
  printf("%d %d\n", closed, a[8]);
}
