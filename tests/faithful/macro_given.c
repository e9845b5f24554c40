// script: reverse i
// read: -DFAR=0 -DREAL=double
// build: -DFAR=1 -DREAL=float
#include <stdio.h>
REAL a[12];
void kernel(int n) {
  for (int i = 1; i < n; i++) a[i] = a[i - FAR] + 0.1;
}
int main(void) {
  kernel(12);
  printf("%a\n", a[11]);
}
