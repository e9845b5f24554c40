// A wave in the ground, of fourth order in space.
// sizes: steps=60 n=2000
#define CROSS(u) (16 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - (u[i - 2][j] + u[i + 2][j] + u[i][j - 2] + u[i][j + 2]) - 60 * u[i][j])

void seismic(int steps, int n, float even[restrict n][n], float odd[restrict n][n], float speed[restrict n][n])
{
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 2; i < n - 2; i++)
      for (int j = 2; j < n - 2; j++)
        odd[i][j] = 2 * even[i][j] - odd[i][j] + 0.001f * speed[i][j] * CROSS(even);
    for (int i = 2; i < n - 2; i++)
      for (int j = 2; j < n - 2; j++)
        even[i][j] = 2 * odd[i][j] - even[i][j] + 0.001f * speed[i][j] * CROSS(odd);
  }
#pragma endscop
}
