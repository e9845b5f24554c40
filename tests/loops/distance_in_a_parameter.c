// expect: vectorizable
#include <stdio.h>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, int back, unsigned char *row) {
  for (int i = back; i < n; i++) row[i] += row[i - back];
}

int main(void) {
  unsigned char row[300];
  FILL(row, 300, q);
  for (int back = 0; back < 70; back += 3) kernel(300, back, row);
  SHOW(row, 300);
}
