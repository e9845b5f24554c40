// A dense layer on 8-bit numbers.
// sizes: n=256 m=512 k=1024
void quantized(int n, int m, int k, int out[restrict n][m], unsigned char in[restrict n][k], signed char weight[restrict k][m])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      int sum = 0;
      for (int p = 0; p < k; p++)
        sum += in[i][p] * weight[p][j];
      out[i][j] = sum;
    }
#pragma endscop
}
