// lesson: A pipeline of two stages: its temporary need never be whole.
// sizes: h=2000 w=3000
#include <stdio.h>

void blur(int h, int w, double in[h + 2][w + 2], double out[h][w])
{
  double across[h + 2][w];
#pragma scop
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w; x++)
      across[y][x] = (in[y][x] + in[y][x + 1] + in[y][x + 2]) * 0.25;
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = (across[y][x] + across[y + 1][x] + across[y + 2][x]) * 0.5;
#pragma endscop
}

static void run(int h, int w)
{
  double in[h + 2][w + 2], out[h][w];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++)
      in[y][x] = ((y * 37 + x * 11) % 101 - 50) / 23.0;
  blur(h, w, in, out);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      printf("%a\n", out[y][x]);
}

int main(void)
{
  run(1, 1);
  run(3, 7);
  run(37, 71);
  return 0;
}
