// script: unroll i 2
#include <stdio.h>
struct stats { int count; float *weights; };
void kernel(int n, const float *x, struct stats *stats) {
  for (int i = 0; i < n; i++)
    if (x[i] > 0) stats->count += stats->weights[i];
}
int main(void) {
  float x[4] = {0}, w[4] = {1, 2, 3, 4};
  struct stats stats = {0, w};
  kernel(4, x, (struct stats *)8);
  x[2] = 1;
  kernel(4, x, &stats);
  printf("%d\n", stats.count);
}
