// One step of a tensor's decomposition into factors (MTTKRP).
// sizes: n=160 rank=40
void factors(int n, int rank, double a[restrict n][rank], double t[restrict n][n][n], double b[restrict n][rank], double c[restrict n][rank])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int r = 0; r < rank; r++)
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
          a[i][r] += t[i][j][k] * b[j][r] * c[k][r];
#pragma endscop
}
