// The distance from each point to its nearest centre.
// sizes: n=20000 centres=100 d=48
void clusters(int n, int centres, int d, float nearest[restrict n], float point[restrict n][d], float centre[restrict centres][d])
{
#pragma scop
  for (int i = 0; i < n; i++) {
    nearest[i] = 1e30f;
    for (int c = 0; c < centres; c++) {
      float square = 0;
      for (int k = 0; k < d; k++)
        square += (point[i][k] - centre[c][k]) * (point[i][k] - centre[c][k]);
      nearest[i] = square < nearest[i] ? square : nearest[i];
    }
  }
#pragma endscop
}
