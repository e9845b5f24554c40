// A filter of its own for each channel, and a rectifier.
// sizes: h=112 w=112 c=128
void depthwise(int h, int w, int c, float out[restrict h][w][c], float in[restrict h + 4][w + 4][c], float tap[restrict 5][5][c])
{
#pragma scop
  for (int p = 0; p < c; p++)
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) {
        float sum = 0;
        for (int r = 0; r < 5; r++)
          for (int s = 0; s < 5; s++)
            sum += in[y + r][x + s][p] * tap[r][s][p];
        out[y][x][p] = sum > 0 ? sum : 0;
      }
#pragma endscop
}
