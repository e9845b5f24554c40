// script: schedule '{ S0[i,j] -> [3i,j,0]; S1[i,j] -> [i,j,1] }'
#include <stdio.h>
int A[512][64], B[200][64];
void f(int n, int A[64][64], int B[200][64]) {
#pragma scop
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < 64; j++)
      A[i][j] += 1;
  for (int i = 0; i < 120; i++)
    for (int j = 0; j < 64; j++)
      if (j >= i % 3)
        B[i][j] += 2;
#pragma endscop
}
int main(void) {
  long stray = 0;
  f(0, A, B);
  for (int i = 20; i < 512; i++) for (int j = 0; j < 64; j++) stray += A[i][j];
  printf("stray writes: %ld\n", stray);
}
