// script: interchange i j
// build: -funsigned-char
#include <stdio.h>
char text[4][8];
int code[4][8];
void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 8; j++) {
      char c = text[i][j] + 100;
      code[i][j] = c;
    }
#pragma endscop
}
int main(void) {
  for (int j = 0; j < 8; j++) text[1][j] = 20 + 3 * j;
  kernel(4);
  for (int j = 0; j < 8; j++) printf("%d\n", code[1][j]);
}
