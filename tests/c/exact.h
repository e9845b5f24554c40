// With -include, makes a program that prints rounded numbers by fprintf print them exactly.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static inline int exact_fprintf(FILE *file, const char *format, ...)
{
  const char *percent = strchr(format, '%');
  int is_rounded = percent && !strchr(percent + 1, '%') && percent[1 + strspn(percent + 1, "0123456789.l")] == 'f';
  va_list arguments;
  va_start(arguments, format);
  int length = vfprintf(file, is_rounded ? "%a " : format, arguments);
  va_end(arguments);
  return length;
}

#undef fprintf
#define fprintf exact_fprintf
