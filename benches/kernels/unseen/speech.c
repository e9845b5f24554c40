// A dilated convolution along time.
// sizes: n=4000 c=96 f=80
void speech(int n, int c, int f, float out[restrict f][n], float in[restrict c][n + 8], float weight[restrict f][c][3])
{
#pragma scop
  for (int o = 0; o < f; o++)
    for (int t = 0; t < n; t++) {
      float sum = 0;
      for (int p = 0; p < c; p++)
        for (int k = 0; k < 3; k++)
          sum += weight[o][p][k] * in[p][t + 4 * k];
      out[o][t] = sum;
    }
#pragma endscop
}
