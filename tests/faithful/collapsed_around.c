// script: tile j 4
// read: --line 10
// build: -fopenmp
// or: refuse
#include <stdio.h>
int a[6][40];
int main(void) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 40; j++) a[i][j] = i + j;
  printf("%d\n", a[5][39]);
}
