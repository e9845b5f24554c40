// lesson: Only the reuse of a scratch row ties the iterations of i together.
// sizes: n=2000 m=2000
#include <stdio.h>

void squares(int n, int m, double A[n][m], double B[n][m])
{
  double row[m];
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      row[j] = A[i][j] * A[i][j];
    for (int j = 0; j < m - 1; j++)
      B[i][j] = row[j] + row[j + 1];
  }
#pragma endscop
}

static void run(int n, int m)
{
  double A[n][m], B[n][m];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      A[i][j] = ((i * 37 + j * 11) % 101 - 50) / 23.0;
  squares(n, m, A, B);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m - 1; j++)
      printf("%a\n", B[i][j]);
}

int main(void)
{
  run(1, 1);
  run(3, 7);
  run(37, 41);
  return 0;
}
