// script: unroll i 2
// or: refuse
// build: -fopenmp
#include <stdio.h>
static int votes[8];
void kernel(int n) {
#pragma scop
#pragma omp parallel num_threads(3) reduction(+ : votes)
  for (int i = 0; i < n; i++) votes[i] += i;
#pragma endscop
}
int main(void) {
  kernel(8);
  for (int i = 0; i < 8; i++) printf("%d\n", votes[i]);
}
