// Harris's corner response: gradients, their products, and sums over a window.
// sizes: h=2000 w=2500
static float gx[2002][2502], gy[2002][2502], xx[2002][2502], xy[2002][2502], yy[2002][2502];

#define WINDOW(a) (a[y][x] + a[y][x + 1] + a[y][x + 2] + a[y + 1][x] + a[y + 1][x + 1] + a[y + 1][x + 2] + a[y + 2][x] + a[y + 2][x + 1] + a[y + 2][x + 2])

void corners(int h, int w, float out[restrict h][w], float in[restrict h + 4][w + 4])
{
#pragma scop
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++)
      gx[y][x] = in[y][x + 2] - in[y][x] + 2 * (in[y + 1][x + 2] - in[y + 1][x]) + in[y + 2][x + 2] - in[y + 2][x];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++)
      gy[y][x] = in[y + 2][x] - in[y][x] + 2 * (in[y + 2][x + 1] - in[y][x + 1]) + in[y + 2][x + 2] - in[y][x + 2];
  for (int y = 0; y < h + 2; y++)
    for (int x = 0; x < w + 2; x++) {
      xx[y][x] = gx[y][x] * gx[y][x];
      xy[y][x] = gx[y][x] * gy[y][x];
      yy[y][x] = gy[y][x] * gy[y][x];
    }
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float a = WINDOW(xx), b = WINDOW(xy), c = WINDOW(yy);
      out[y][x] = a * c - b * b - 0.04f * (a + c) * (a + c);
    }
#pragma endscop
}
