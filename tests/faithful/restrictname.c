// script: reverse i
#include <stdio.h>
void kernel(int n_restrict, double to[n_restrict], double from[n_restrict]) {
#pragma scop
  for (int i = 0; i < n_restrict; i++) to[i] = from[i] + 1;
#pragma endscop
}
int main(void) {
  double v[12] = {0};
  kernel(11, v + 1, v);
  for (int i = 0; i < 12; i++) printf("%a\n", v[i]);
}
