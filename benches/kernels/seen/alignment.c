// The edit distance of two sequences.
// sizes: n=4000 m=4000
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void alignment(int n, int m, int cost[restrict n + 1][m + 1], char a[restrict n], char b[restrict m])
{
#pragma scop
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= m; j++)
      cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
#pragma endscop
}
