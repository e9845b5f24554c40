// Members of structs: as bounds, pointers, arrays and sums, behind a null pointer, and overlapping.
#include "harness.h"

#define AT(m, i, j) (m)->values[(i) * (m)->size.columns + (j)]

struct point { float x, y, weight[2]; };
struct grid {
  struct { int rows, columns; } size;
  float *values, total, bias[8];
  struct point *points;
  const struct grid *next;
};

void kernel(struct grid *grid, int with_next)
{
#pragma scop
  for (int i = 0; i < grid->size.rows; i++) {
    struct point *point = &grid->points[i];
    for (int j = 0; j < grid->size.columns; j++) {
      AT(grid, i, j) = AT(grid, i, j) * point->weight[j % 2] + grid->bias[j] + grid->points[i].x;
      if (with_next)
        AT(grid, i, j) -= grid->next->total;
    }
  }
  for (int i = 0; i < grid->size.rows; i++)
    grid->total += grid->points[i].y;
#pragma endscop
}

int main(void)
{
  float values[64];
  struct point points[8];
  struct grid other = {.total = 5}, grid = {.size = {7, 6}, .points = points};
  for (int call = 0; call < 5; call++) {
    FILL(float, values, 1);
    FILL(float, points, 2);
    FILL(float, grid.bias, 3);
    grid.next = (const struct grid *[]){0, &other, &grid, &other, &other}[call];
    grid.values = (float *[]){values, values, values, grid.bias + 1, &points[0].y}[call];
    grid.size.rows = (int[]){7, 7, 7, 1, 4}[call];
    kernel(&grid, call > 0);
    PRINT(float, values);
    PRINT(float, points);
    PRINT(float, grid.bias);
    printf("%a\n", grid.total);
  }
}
