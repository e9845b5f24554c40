// script: vectorize i 4
#include <stdio.h>
int a[8] = {1, 2, 3, 4, 5, 6, 7, 8}, t;
void f(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    t = a[i];
    a[i] = t * t;
  }
#pragma endscop
}
int main(void) {
  f(8);
  printf("%d %d\n", a[7], t);
}
