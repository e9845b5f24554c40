// OpenBLAS as a rival of the built-in matmul:
//   scopex bench matmul --tuned --against benches/openblas_matmul.c -l openblas
#include <cblas.h>

void rival(long ni, long nj, long nk, double *C, double *A, double *B)
{
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, ni, nj, nk, 1.0, A, nk, B, nj, 1.0, C, nj);
}
