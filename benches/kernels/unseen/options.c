// A binomial tree for each of many options.
// sizes: n=512 depth=600
void options(int n, int depth, double value[restrict n][depth + 1], double up[restrict n], double down[restrict n])
{
#pragma scop
  for (int o = 0; o < n; o++)
    for (int level = depth; level > 0; level--)
      for (int node = 0; node < level; node++)
        value[o][node] = 0.5 * (up[o] * value[o][node + 1] + down[o] * value[o][node]);
#pragma endscop
}
