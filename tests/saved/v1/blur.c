#include <stdio.h>
double höhe[20][20], out[20][20];
void blur(int n) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
      double sum = höhe[i - 1][j] + höhe[i][j - 1];
      out[i][j] = sum / 2;
    }
}
int main(void) {
  blur(20);
  printf("%g\n", out[3][4]);
}
