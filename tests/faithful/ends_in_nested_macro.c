// script: reorder S1 S0; jam i 2
#include <stdio.h>
#define SECOND(a, b) b
#define COUNT SECOND(8, n)

void kernel(int n, double A[9][9])
{
  double step, half;
#pragma scop
  step = 1.0 / (double)COUNT;
  half = 0.5 * COUNT;
  for (int i = 0; i < COUNT; i++)
    for (int j = 0; j < COUNT; j++)
      A[i][j] = i * step + j * half - COUNT;
#pragma endscop
}

int main(void)
{
  double A[9][9];
  kernel(9, A);
  printf("%a %a\n", A[3][4], A[8][8]);
  return 0;
}
