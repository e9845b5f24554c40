// expect: vectorizable
#include <utility>
#include <cstdio>
#include <vector>

#define FILL(a, n, value) for (int q = 0; q < (n); q++) (a)[q] = (value)
#define SHOW(a, n) for (int q = 0; q < (n); q++) printf("%a\n", (double)(a)[q])

void kernel(int n, int *a, int *b, int &total) {
  for (int i = 0; i < n; i++) {
    int at = i;
    int &first = a[at];
    at = 0;
    if (first > b[i]) std::swap(first, b[i]);
    total += first + at;
  }
}

int main() {
  int a[27], b[27], total = 0;
  FILL(a, 27, q * 7 % 11);
  FILL(b, 27, q * 5 % 13);
  kernel(27, a, b, total);
  kernel(27, a, b, a[9]);
  printf("%d\n", total);
  SHOW(a, 27);
  SHOW(b, 27);
}
