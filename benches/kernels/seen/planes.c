// A convolution layer whose channels are planes.
// sizes: k=64 c=64 h=56 w=56
void planes(int k, int c, int h, int w, float out[restrict k][h][w], float in[restrict c][h + 2][w + 2], float weight[restrict k][c][3][3])
{
#pragma scop
  for (int o = 0; o < k; o++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++)
        for (int p = 0; p < c; p++)
          for (int r = 0; r < 3; r++)
            for (int s = 0; s < 3; s++)
              out[o][y][x] += in[p][y + r][x + s] * weight[o][p][r][s];
#pragma endscop
}
