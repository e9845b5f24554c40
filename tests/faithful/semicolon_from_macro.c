// script: tile i 4
// or: refuse
#include <stdio.h>
#define AND_LOG ; puts("done");
int a[8];
void f(int n) {
  for (int i = 0; i < n; i++)
    a[i] += i AND_LOG
}
int main(void) {
  f(8);
  printf("%d\n", a[7]);
}
