// How well a patch fits at each place of an image.
// sizes: h=400 w=600 size=24
void template_match(int h, int w, int size, float misfit[restrict h][w], float image[restrict h + size][w + size], float patch[restrict size][size])
{
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      misfit[y][x] = 0;
      for (int u = 0; u < size; u++)
        for (int v = 0; v < size; v++) {
          float gap = image[y + u][x + v] - patch[u][v];
          misfit[y][x] += gap * gap;
        }
    }
#pragma endscop
}
