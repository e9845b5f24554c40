// script: interchange i j
// build: -fopenmp
#include <stdio.h>

static int A[9][10];

void kernel(int n)
{
  int i, j;
#pragma scop
#pragma omp parallel for private(j)
  for (i = 0; i < n; i++)
    for (j = i; j < n; j++)
      A[i][j + 1] = 2 * A[i][j] + i + 1;
#pragma endscop
}

int main(void)
{
  kernel(9);
  for (int i = 0; i < 9; i++)
    printf("%d\n", A[i][9]);
  return 0;
}
