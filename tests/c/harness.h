// Fills and prints whole arrays of any arithmetic type and rank.
#include <stdio.h>

#define EACH(type, array) for (type *p = (type *)(array); (char *)p < (char *)(array) + sizeof(array); p++)
#define FILL(type, array, seed) \
  EACH(type, array) *p = (type)((int)((p - (type *)(array)) * 37 + (seed) * 11) % 101 - 30) / (type)7
#define PRINT(type, array) EACH(type, array) printf("%a\n", (double)*p)
