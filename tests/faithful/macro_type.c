// script: vectorize i 4
// read: -DREAL=double
// build: -DREAL=float
#include <stdio.h>
typedef REAL real;
real a[12];
void kernel(int n) {
  for (int i = 0; i < n; i++) {
    real t = i * 0.1;
    a[i] = t * t;
  }
}
int main(void) {
  kernel(12);
  printf("%a\n", a[11]);
}
