// A cosine transform of each block of an image, through a scratch block.
// sizes: rows=200 columns=300
void blocks(int rows, int columns, float out[restrict 8 * rows][8 * columns], float in[restrict 8 * rows][8 * columns], float cosine[restrict 8][8])
{
  float half[8][8];
#pragma scop
  for (int r = 0; r < rows; r++)
    for (int c = 0; c < columns; c++) {
      for (int u = 0; u < 8; u++)
        for (int x = 0; x < 8; x++) {
          half[u][x] = 0;
          for (int y = 0; y < 8; y++)
            half[u][x] += cosine[u][y] * in[8 * r + y][8 * c + x];
        }
      for (int u = 0; u < 8; u++)
        for (int v = 0; v < 8; v++) {
          float sum = 0;
          for (int x = 0; x < 8; x++)
            sum += half[u][x] * cosine[v][x];
          out[8 * r + u][8 * c + v] = sum;
        }
    }
#pragma endscop
}
