// script: unroll j 2
#include <stdio.h>

struct queue { int at; double *data; };

void kernel(unsigned n, unsigned m, struct queue *queue, double *u)
{
#pragma scop
  for (unsigned i = m; i > 1; i--)
    for (unsigned j = n; j > 1; j--)
      queue->data[queue->at++] = i;
  for (unsigned i = 0; i < m; i++)
    for (unsigned j = i + 1; j < m; j++)
      queue->data[queue->at++] = u[j];
  for (unsigned j = 0; j < n; j++)
    u[j] += 1;
#pragma endscop
}

int main(void)
{
  double u[3] = {1, 2, 3}, data[7];
  struct queue queue = {0, data};
  kernel(1, 1, NULL, u);
  kernel(3, 3, &queue, u);
  printf("%d %g %g\n", queue.at, data[6], u[0]);
  return 0;
}
