// script: interchange i j
// build: -DROWS=5
#include <stdio.h>
#ifndef ROWS
#define ROWS 12
#endif
static int cell[16][16];
void kernel(void) {
#pragma scop
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < 16; j++) cell[i][j] = i + 2 * j + 1;
#pragma endscop
}
int main(void) {
  kernel();
  for (int i = 0; i < 16; i++) printf("%d\n", cell[i][3]);
}
