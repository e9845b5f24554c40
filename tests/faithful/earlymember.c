// script: unroll i 2
#include <stdio.h>
#include <string.h>
struct gain { float factor; };
struct job { int has_gain; struct gain *gain; };
void kernel(int n, const struct job *job, float *restrict x) {
#pragma scop
  for (int i = 0; i < n; i++) {
    x[i] += i;
    if (job->has_gain) x[i] *= job->gain->factor;
  }
#pragma endscop
}
int main(void) {
  float x[6] = {0};
  struct job job;
  memset(&job, 0x55, sizeof job); /* stands for what malloc or the stack left there */
  job.has_gain = 0;
  kernel(6, &job, x);
  for (int i = 0; i < 6; i++) printf("%g\n", x[i]);
}
