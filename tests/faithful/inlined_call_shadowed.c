// script: tile i 4
#include <math.h>
#include <stdio.h>
static double grow(double x) { return exp(x); }
double a[4];
void f(int n, double exp) {
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] = grow(a[i]) * exp;
#pragma endscop
}
int main(void) {
  f(4, 2);
  for (int i = 0; i < 4; i++) printf("%g ", a[i]);
  printf("\n");
}
