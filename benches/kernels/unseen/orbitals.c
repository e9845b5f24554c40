// One index of electron integrals, taken to another basis.
// sizes: n=50
void orbitals(int n, double out[restrict n][n][n][n], double in[restrict n][n][n][n], double basis[restrict n][n])
{
#pragma scop
  for (int p = 0; p < n; p++)
    for (int q = 0; q < n; q++)
      for (int r = 0; r < n; r++)
        for (int s = 0; s < n; s++)
          for (int m = 0; m < n; m++)
            out[p][q][r][s] += basis[m][q] * in[p][m][r][s];
#pragma endscop
}
