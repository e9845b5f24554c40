// Reductions into a _Bool, and a count under a condition.
#include "harness.h"

int kernel(int n, const int *values)
{
  _Bool any = 0, all = 1;
  int count = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    any |= values[i] & 4;
    all &= values[i];
    if (values[i] > 2)
      count++;
  }
#pragma endscop
  return any + 2 * all + 4 * count;
}

int main(void)
{
  int values[] = {1, 3, 3, 1, 3, 1, 5, 1, 1, 3, 2, 1, 1, 1};
  for (int n = 0; n <= 14; n++)
    printf("%d\n", kernel(n, values));
}
