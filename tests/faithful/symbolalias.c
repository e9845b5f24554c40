// script: reverse i
// or: refuse
#include <stdio.h>
int cells[12];
extern int previous[12] __attribute__((alias("cells")));
void kernel(int n) {
#pragma scop
  for (int i = 1; i < n; i++) cells[i] = previous[i - 1] + 1;
#pragma endscop
}
int main(void) {
  kernel(12);
  for (int i = 0; i < 12; i++) printf("%d\n", cells[i]);
}
