// expect: vectorizable
#include <complex.h>
#include <math.h>
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, float complex *z, const float complex *w, float gain) {
  for (int i = 0; i < n; i++) z[i] = z[i] * conjf(w[i]) * gain + I * crealf(w[i]);
}

int main(void) {
  float complex z[19], w[19];
  FILL((float *)z, 38, q * 0.3f);
  FILL((float *)w, 38, 7 - q * 0.7f);
  __real__ z[3] = __imag__ z[3] = INFINITY;
  __imag__ w[3] = 0;
  __real__ w[5] = INFINITY, __imag__ w[5] = NAN;
  kernel(19, z, w, 0.5f);
  FILL((float *)z, 38, isnan(((float *)z)[q]) ? 1 : ((float *)z)[q]);
  SHOW((float *)z, 38);
}
