// script: tile i j 4; pack a at j_t; vectorize j 2
#include <stdio.h>
#define lane )
#define lanes )
#define a_from )
#define a_packed )
enum { j_t = 3 };
typedef int i_t;
void kernel(int n, double (*a)[9], double (*b)[9]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i][j] = a[j][i] + (i_t)j_t;
}
int main(void) {
  static double a[9][9] = {{1, 2}}, b[9][9];
  kernel(9, a, b);
  printf("%a\n", b[1][0]);
}
