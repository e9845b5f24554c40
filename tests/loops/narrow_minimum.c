// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

int kernel(int n, const unsigned char *v, const signed char *w) {
  unsigned char least = 200;
  signed char most = -100;
  for (int i = 0; i < n; i++) {
    least = v[i] < least ? v[i] : least;
    if (most < w[i]) most = w[i];
  }
  return 1000 * least + most;
}

int main(void) {
  unsigned char v[150];
  signed char w[150];
  FILL(v, 150, 130 + q * 7 % 90);
  FILL(w, 150, -5 - q * 7 % 90);
  printf("%d %d\n", kernel(150, v, w), kernel(0, v, w));
}
