// The scores of attention, for each head.
// sizes: heads=12 n=500 d=64
void attention(int heads, int n, int d, float score[restrict heads][n][n], float query[restrict n][heads][d], float key[restrict n][heads][d])
{
#pragma scop
  for (int h = 0; h < heads; h++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        float dot = 0;
        for (int k = 0; k < d; k++)
          dot += query[i][h][k] * key[j][h][k];
        score[h][i][j] = dot * 0.125f;
      }
#pragma endscop
}
