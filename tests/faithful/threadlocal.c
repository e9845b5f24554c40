// script: parallelize i
// or: refuse
// build: -fopenmp
#include <stdio.h>
static _Thread_local double gain;
static double out[1000];
void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = gain * i;
#pragma endscop
}
int main(void) {
  gain = 2;
  kernel(1000);
  double sum = 0;
  for (int i = 0; i < 1000; i++) sum += out[i];
  printf("%a\n", sum);
}
