// expect: vectorizable
#include <assert.h>
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

typedef struct { int w, h; float *data; } image;
static float pixel(image m, int x, int y) {
  assert(x < m.w && y < m.h);
  return m.data[y * m.w + x];
}

void kernel(image m, int n, int y, float *out) {
  for (int x = 0; x < n; x++) out[x] = 2 * pixel(m, x, y);
}

int main(void) {
  float data[60], out[20];
  FILL(data, 60, q);
  kernel((image){20, 3, data}, 19, 2, out);
  SHOW(out, 19);
}
