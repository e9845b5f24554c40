// script: interchange i j
// keeps: /* the mean */
// keeps: out[i][j] = HALF * (AT(in, i, j) + 0x10); // biased
// keeps: for (size_t j = 0; j < 8; j++)
// keeps: #pragma GCC ivdep
#include <stdio.h>
#define HALF 0.5f
#define AT(m, r, c) (m)[c][r]
float in[8][8], out[8][8];
void kernel(void) {
    #pragma GCC ivdep
    for (size_t i = 0; i < 8; i++)
        for (size_t j = 0; j < 8; j++) {
            /* the mean */
            out[i][j] = HALF * (AT(in, i, j) + 0x10); // biased
        }
}
int main(void) {
    in[2][3] = 4;
    kernel();
    printf("%a\n", out[3][2]);
}
