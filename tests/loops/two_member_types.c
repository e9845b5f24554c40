// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

struct body { int age; float x; double mass; };

void kernel(int n, struct body *b) {
  for (int i = 0; i < n; i++) b[i].x += b[i].mass * b[i].age++;
}

int main(void) {
  struct body b[19];
  FILL(b, 19, ((struct body){q, q * 0.5f, 1.0 / (q + 1)}));
  kernel(19, b);
  for (int i = 0; i < 19; i++) printf("%d %a\n", b[i].age, b[i].x);
}
