// script: unroll i 2
// build: -fopenmp
// or: refuse
#include <stdio.h>
#define DO(words) _Pragma(#words)
#define ATOMIC DO(omp atomic)
static long count[8];
void kernel(int n) {
  for (int i = 0; i < n; i++) {
    ATOMIC
    count[i] += i;
  }
}
int main(void) {
#pragma omp parallel for
  for (int call = 0; call < 200000; call++) kernel(8);
  printf("%ld\n", count[7]);
}
