// Subscripts from data, through pointers that the caller sometimes overlaps.
#include "harness.h"

void kernel(int n, int m, double *y, const double *x, const int *idx, int *hist, double *packed)
{
  int kept = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      int at = idx[j];
      y[i] += x[at - 2] * 0.5 + x[(i + j) % n];
    }
  for (int i = 0; i < n; i++) {
    hist[idx[i] & 7]++;
    if (idx[i] > 4) {
      packed[kept] = y[i];
      kept++;
    }
  }
#pragma endscop
  printf("%d\n", kept);
}

int main(void)
{
  double all[64];
  int idx[13], hist[8] = {0};
  for (int at = 0; at < 13; at++)
    idx[at] = at * 5 % 11;
  for (int call = 0; call < 4; call++) {
    FILL(double, all, call);
    kernel(13, 7, all + (int[]){0, 18, 30, 0}[call], all + 32, idx, hist, all + (call == 3 ? 2 : 48));
    PRINT(double, all);
    PRINT(int, hist);
  }
}
