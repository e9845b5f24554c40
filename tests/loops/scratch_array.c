// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

typedef struct { float re, im; } pair;

void kernel(int n, pair *restrict low, pair *restrict high) {
  pair scratch[2];
  for (int i = 0; i < n; i++) {
    scratch[0] = low[i];
    scratch[1].re = high[i].im, scratch[1].im = -high[i].re;
    low[i].re += scratch[1].re, low[i].im += scratch[1].im;
    high[i].re = scratch[0].re - scratch[1].re, high[i].im = scratch[0].im - scratch[1].im;
  }
}

int main(void) {
  pair low[40], high[40];
  FILL(low, 40, ((pair){q, -q}));
  FILL(high, 40, ((pair){q % 7, q * q}));
  kernel(40, low, high);
  SHOW((float *)low, 80);
  SHOW((float *)high, 80);
}
