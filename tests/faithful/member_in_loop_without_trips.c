// script: unroll j 2
#include <stdio.h>

struct queue { int at; double *data; };

void kernel(int n, struct queue *queue, double *u)
{
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 1; j < n; j++)
      queue->data[queue->at++] = u[i];
#pragma endscop
}

int main(void)
{
  double u[3] = {1, 2, 3}, data[6];
  struct queue queue = {0, data};
  kernel(1, NULL, u);
  kernel(3, &queue, u);
  printf("%d %g\n", queue.at, data[5]);
  return 0;
}
