// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

// With no trips, the source reads neither the table nor the divisor.
void kernel(int n, int r, int d, float **rows, const int *skip) {
  for (int i = 0; i < n; i++) rows[r][i + skip[r] / d] += 1;
}

int main(void) {
  float row[30] = {0}, *rows[] = {0, row};
  int skip[] = {0, 9};
  kernel(0, 1, 0, 0, 0);
  kernel(21, 1, 2, rows, skip);
  SHOW(row, 30);
}
