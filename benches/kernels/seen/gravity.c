// The pull of all bodies on each.
// sizes: n=6000
void gravity(int n, double pull[restrict n][3], double at[restrict n][3], double mass[restrict n])
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double x = at[j][0] - at[i][0], y = at[j][1] - at[i][1], z = at[j][2] - at[i][2];
      double square = x * x + y * y + z * z + 0.01;
      double force = mass[j] / (square * square);
      pull[i][0] += force * x;
      pull[i][1] += force * y;
      pull[i][2] += force * z;
    }
#pragma endscop
}
