// script: unroll i 2
// or: refuse
// build: -fopenmp
#include <stdio.h>
static int out[16];
void kernel(int n) {
  int scale = 7;
#pragma scop
#pragma omp parallel for private(scale)
  for (int i = 0; i < n; i++) {
    scale = 2 * i;
    out[i] = scale + 1;
  }
#pragma endscop
  printf("%d\n", scale);
}
int main(void) {
  kernel(16);
  for (int i = 0; i < 16; i++) printf("%d\n", out[i]);
}
