// Dynamic time warping of two signals.
// sizes: n=3000 m=3000
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void warping(int n, int m, float cost[restrict n][m], float a[restrict n], float b[restrict m])
{
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++)
      cost[i][j] = (a[i] - b[j]) * (a[i] - b[j]) + MIN(cost[i - 1][j - 1], MIN(cost[i - 1][j], cost[i][j - 1]));
#pragma endscop
}
