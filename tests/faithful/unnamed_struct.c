// script: interchange r c
struct grid { struct { float cell[8]; } row[6]; };
void clear(struct grid *g) {
#pragma scop
  for (int r = 0; r < 6; r++)
    for (int c = 0; c < 8; c++)
      g->row[r].cell[c] = r + c;
#pragma endscop
}
#include <stdio.h>
int main(void) { struct grid g; clear(&g); printf("%g\n", g.row[5].cell[7]); }
