// Runs each variant beside the source's `kernel`, on equal inputs, and prints a line for each that differs.
// The test puts the kernels, the macros that describe them and the list `variants` in front of this.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// The gaps catch a write outside an array.
struct memory {
  char gap0[256]; A_TYPE A[EXTENT * EXTENT];
  char gap1[256]; B_TYPE B[EXTENT * EXTENT];
  char gap2[256]; U_TYPE u[EXTENT + 1];
  char gap3[256]; V_TYPE v[EXTENT];
  char gap4[256]; int idx[EXTENT];
  double out[4];
};

#define FILL(array, seed) \
  for (unsigned at = 0; at < sizeof array / sizeof *array; at++) \
    array[at] = (__typeof__(*array))((int)((at + seed) * 2654435761u >> 12) % 201 - 60) / (__typeof__(*array))23

// Unequal, and around 0, 1, the tile sizes and the vector widths. In the last, `v` overlaps `u`.
static const int sizes[][2] = {{11, 9}, {0, 3}, {1, 1}, {2, 0}, {3, 8}, {5, 4}, {7, 11}, {-1, 2}, {9, 7}};
enum { TRIALS = sizeof sizes / sizeof *sizes };
static struct memory start, expected[TRIALS], found;

static void run(__typeof__(kernel) *function, int trial, struct memory *m)
{
  memcpy(m, &start, sizeof start);
  void *v = MAY_OVERLAP && trial == TRIALS - 1 ? (void *)(m->u + 1) : m->v;
  function(sizes[trial][0], sizes[trial][1], EXTENT, (void *)m->A, (void *)m->B, m->u, v, m->idx, m->out);
}

static void compare(int variant)
{
  alarm(60);
  for (int trial = 0; trial < TRIALS; trial++) {
    run(variants[variant], trial, &found);
    const char *fault = memcmp(&found, &expected[trial], sizeof found) ? "differs" : NULL;
    if (trial == 0 && fell_back)
      fault = "fell back to the source";
    if (fault) {
      printf("%d %s with n=%d m=%d\n", variant, fault, sizes[trial][0], sizes[trial][1]);
      return;
    }
  }
}

int main(void)
{
  FILL(start.A, 1);
  FILL(start.B, 20);
  FILL(start.u, 300);
  FILL(start.v, 4000);
  for (int at = 0; at < EXTENT; at++)
    start.idx[at] = EXTENT / 2 + at * at % 7;
  for (int trial = 0; trial < TRIALS; trial++)
    run(kernel, trial, &expected[trial]);
  for (int variant = 0; variants[variant]; variant++) {
    fflush(stdout);
    if (fork() == 0) {
      compare(variant);
      return 0;
    }
    int status = -1;
    if (wait(&status) < 0 || status != 0)
      printf("%d crashed or hung, with status %d\n", variant, status);
  }
  return 0;
}
