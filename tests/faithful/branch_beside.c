// script: reverse i
// build: -DTRACE
#include <stdio.h>
int a[9];
void kernel(int n) {
  int i = -1;
  for (i = 0; i < n; i++) a[i] = i;
#ifdef TRACE
  printf("%d\n", i);
#endif
}
int main(void) { kernel(9); }
