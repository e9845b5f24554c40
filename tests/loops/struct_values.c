// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

typedef struct { float re, im; } pair;
static pair times(pair a, pair b) {
  pair r;
  r.re = a.re * b.re - a.im * b.im;
  r.im = a.re * b.im + a.im * b.re;
  return r;
}
static pair turned(pair a) { return (pair){a.im, -a.re}; }

void kernel(int n, pair *out, const pair *x, pair w) {
  for (int i = 0; i < n; i++) {
    pair t = times(x[i], w);
    out[i] = turned(t);
  }
}

int main(void) {
  pair x[21], y[21], w = {0.3f, -1.7f};
  FILL((float *)x, 42, q * 0.37f);
  kernel(21, y, x, w);
  kernel(20, x + 1, x, w);
  SHOW((float *)y, 42);
  SHOW((float *)x, 42);
}
