// script: parallelize j
// read: --line 11
// build: -fopenmp
// or: refuse
#include <stdio.h>
double grid[6][40];
void kernel(int n) {
#pragma omp simd
  for (int i = 0; i < 6; i++) {
    double base = i;
    for (int j = 0; j < n; j++) grid[i][j] = base + j;
  }
}
int main(void) {
  kernel(40);
  printf("%g\n", grid[5][39]);
}
