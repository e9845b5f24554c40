// script: tile i 4
// or: refuse
#include <stdio.h>
#define CHECKED(x) _Generic((x), int: (x))
int a[9];
void f(void) {
  int n = 5;
  CHECKED(n) = 8;
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] = i + 1;
#pragma endscop
}
int main(void) {
  f();
  for (int i = 0; i < 9; i++) printf("%d ", a[i]);
  printf("\n");
}
