// script: vectorize i 4
#include <math.h>
#include <stdio.h>
void kernel(int n, double *restrict out, const double *restrict in) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = isfinite(in[i]) && !signbit(in[i]) ? scalbn(in[i], 2) : 0;
#pragma endscop
}
int main(void) {
  double in[7] = {1, -2, INFINITY, 0.5, NAN, -0.0, 3}, out[7];
  kernel(7, out, in);
  for (int i = 0; i < 7; i++) printf("%a\n", out[i]);
}
