// script:
#include <stdio.h>
int v[64];
void f(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (i % 2 == 1) v[i] = 0;
    else if (i % 3 == 1) v[i] = 1;
    else if (i % 4 == 1) v[i] = 2;
    else if (i % 5 == 1) v[i] = 3;
    else if (i % 6 == 1) v[i] = 4;
    else if (i % 7 == 1) v[i] = 5;
    else if (i % 8 == 1) v[i] = 6;
    else if (i % 9 == 1) v[i] = 7;
    else if (i % 10 == 1) v[i] = 8;
    else if (i % 11 == 1) v[i] = 9;
    else if (i % 12 == 1) v[i] = 10;
    else if (i % 13 == 1) v[i] = 11;
#pragma endscop
}
int main(void) {
  f(64);
  for (int i = 0; i < 64; i++) printf("%d ", v[i]);
  printf("\n");
}
