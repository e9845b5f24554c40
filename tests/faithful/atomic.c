// script: unroll i 2
// or: refuse
// build: -fopenmp
#include <stdio.h>
static long count[64];
void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    count[i] += i;
  }
#pragma endscop
}
int main(void) {
#pragma omp parallel for
  for (int call = 0; call < 200000; call++) kernel(64);
  for (int i = 0; i < 64; i++) printf("%ld\n", count[i]);
}
