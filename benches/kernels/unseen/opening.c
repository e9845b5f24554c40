// An erosion and a dilation of a grey image, each in two passes.
// sizes: h=3000 w=4000
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static float thin[3004][4002], eroded[3002][4002], wide[3002][4000];

void opening(int h, int w, float out[restrict h][w], float in[restrict h + 4][w + 4])
{
#pragma scop
  for (int y = 0; y < h + 4; y++)
    for (int x = 0; x < w + 2; x++)
      thin[y][x] = MIN(MIN(in[y][x], in[y][x + 1]), in[y][x + 2]);
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++)
      eroded[y][x] = MIN(MIN(thin[y][x], thin[y + 1][x]), thin[y + 2][x]);
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w; x++)
      wide[y][x] = MAX(MAX(eroded[y][x], eroded[y][x + 1]), eroded[y][x + 2]);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = MAX(MAX(wide[y][x], wide[y + 1][x]), wide[y + 2][x]);
#pragma endscop
}
