// expect: reduction
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

typedef struct { float re, im; } pair;
static pair plus(pair a, pair b) { pair r = {a.re + b.re, a.im + b.im}; return r; }
static pair scaled(float s, pair a) { a.re *= s; a.im *= s; return a; }

pair kernel(int n, const pair *x, const float *w) {
  pair sum = {0, 0};
  for (int i = 0; i < n; i++) sum = plus(sum, scaled(w[i], x[i]));
  return sum;
}

int main(void) {
  pair x[19];
  float w[19];
  FILL((float *)x, 38, q);
  FILL(w, 19, q % 3);
  pair sum = kernel(19, x, w);
  SHOW((float *)&sum, 2);
}
