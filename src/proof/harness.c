// Follows a random program and its description, and tells driver.c how to call it.
// Only the program's own accesses are to be recorded.
#define UNRECORDED __attribute__((no_sanitize("thread")))
#define SLOT(type, number) ((type *)(memory + (number) * slot_bytes))
#define FILL(type, number) \
  for (unsigned at = 0; at < slot_bytes / sizeof(type); at++) \
    SLOT(type, number)[at] = (type)((int)((at + 77 * number) * 2654435761u >> 12) % 201 - 60) / (type)23

static const int sizes[][2] = {TRIALS};
const int trials = sizeof sizes / sizeof *sizes;
extern const unsigned long slot_bytes;
double g;

UNRECORDED void fill(char *memory)
{
  FILL(A_TYPE, 0);
  FILL(B_TYPE, 1);
  FILL(U_TYPE, 2);
  FILL(V_TYPE, 3);
  for (int at = 0; at < EXTENT; at++)
    SLOT(int, 4)[at] = EXTENT / 2 + at * at % 7;
  for (int number = 5; number < 9; number++)
    FILL(double, number);
}

UNRECORDED void prepare(char *memory, int trial)
{
  *SLOT(struct state, 9) = (struct state){trial, sizes[trial][0], 1.5, 2, SLOT(double, 8) + slot_bytes / 16};
}

UNRECORDED void call(__typeof__(kernel) *function, char *memory, int trial, double *out)
{
  int overlap = MAY_OVERLAP && trial == trials - 1;
  void *v = overlap && __builtin_types_compatible_p(U_TYPE, V_TYPE) ? (void *)(SLOT(U_TYPE, 2) + 1) : SLOT(V_TYPE, 3);
  double *q = SLOT(double, 5) + slot_bytes / 16, *z = overlap ? q + 1 : SLOT(double, 6) + slot_bytes / 16;
  g = 0.75;
  function(sizes[trial][0], sizes[trial][1], EXTENT, SLOT(void, 0), SLOT(void, 1), SLOT(U_TYPE, 2), v, SLOT(int, 4),
           q, z, SLOT(struct pair, 7) + slot_bytes / 64, SLOT(struct state, 9), out);
  out[7] = g;
}

UNRECORDED void (*source(void))(void) { return (void (*)(void))kernel; }
