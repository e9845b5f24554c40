#include <stdio.h>
#include <sys/mman.h>
#define OWN_PAGE _Alignas(4096) __attribute__((section(".guarded")))
OWN_PAGE char before = 1;
OWN_PAGE int failed = 0;
OWN_PAGE char after = 1;
void kernel(int n, const double *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[i] < 0) failed = 1;
#pragma endscop
}
int main(void) {
  static double a[40];
  mprotect(&failed, 4096, PROT_READ);
  kernel(40, a);
  printf("%d\n", failed);
}
