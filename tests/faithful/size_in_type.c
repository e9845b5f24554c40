// script: reverse i
#include <stdio.h>
int a[9];
void kernel(int n) {
  int i = 1, m = 3;
  int (*p)[m++] = 0;
#pragma scop
  for (i = 0; i < n; i++) a[i] = m + i;
#pragma endscop
  typedef char row[i];
  printf("%zu %d %d\n", sizeof(row), a[2], !p);
}
int main(void) { kernel(7); }
