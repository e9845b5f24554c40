// script: interchange i j
#include <stdio.h>
struct image { int width; float *data; };
void kernel(int n, const struct image *image) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < image->width; j++) image->data[i * image->width + j] += i;
}
int main(void) {
  float data[6] = {0};
  struct image image = {3, data};
  kernel(0, (struct image *)8);
  kernel(2, &image);
  printf("%g\n", data[5]);
}
