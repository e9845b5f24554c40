// Runs each variant of a program beside its source, on equal inputs, and prints a line for each that is faulty.
//
// The source is built with the hooks of ThreadSanitizer, which here record what it touches. For the variants, all other
// words are poisoned for AddressSanitizer, and the arrays that the source does not write are read-only.
#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 10, SLOT_BYTES = 1 << 16, SLOT_WORDS = SLOT_BYTES / 8, WORDS = SLOTS * SLOT_WORDS, MOST_VARIANTS = 1024 };
typedef void function(void);
typedef unsigned long word;

// A caller reaches `region` through `*link`.
struct variant { function *kernel, **link, *region; };
extern const struct variant variants[];
extern const int trials;
void fill(void *memory), prepare(void *memory, int trial), call(function *, void *memory, int trial, double *out);
function *source(void);
const unsigned long slot_bytes = SLOT_BYTES;

static word *memory, start[WORDS], expected[WORDS];
static char touched[WORDS], written[SLOTS], reached;
static struct outcome { double out[8]; long has_errno; } wanted;
// It outlives a process that a variant ends.
static struct { int trial, variant; char failed[MOST_VARIANTS]; } *progress;

static void record(void *address, word bytes, int is_write)
{
  word offset = (char *)address - (char *)memory;
  if (offset >= sizeof start)
    return;
  for (word at = offset / 8; at <= (offset + bytes - 1) / 8; at++)
    touched[at] = 1;
  written[offset / SLOT_BYTES] |= is_write;
}

#define HOOKS(bytes) \
  void __tsan_read##bytes(void *address) { record(address, bytes, 0); } \
  void __tsan_write##bytes(void *address) { record(address, bytes, 1); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8)
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) {}
void __tsan_func_exit(void) {}

static struct outcome run(function *kernel)
{
  struct outcome outcome = {0};
  errno = 0;
  call(kernel, memory, progress->trial, outcome.out);
  outcome.has_errno = errno != 0;
  return outcome;
}

// Puts back what the source writes, and says whether that was as expected. The library's loops would see the poison.
static int restore(void)
{
  word difference = 0;
  for (int slot = 0; slot < SLOTS; slot++)
    if (written[slot])
      for (int at = slot * SLOT_WORDS; at < (slot + 1) * SLOT_WORDS; at++) {
        difference |= memory[at] ^ expected[at];
        memory[at] = start[at];
      }
  return !difference;
}

static void run_source(void)
{
  memcpy(memory, start, sizeof start);
  prepare(memory, progress->trial);
  memcpy(start, memory, sizeof start);
  memset(touched, 0, sizeof touched);
  memset(written, 0, sizeof written);
  wanted = run(source());
  memcpy(expected, memory, sizeof start);
  restore();
  // The last slot holds one struct, all of which exists if one member does.
  char *members = touched + (SLOTS - 1) * SLOT_WORDS;
  if (memchr(members, 1, SLOT_WORDS))
    memset(members, 1, SLOT_WORDS);
  ASAN_POISON_MEMORY_REGION(memory, sizeof start);
  for (int at = 0; at < WORDS; at++)
    if (touched[at])
      ASAN_UNPOISON_MEMORY_REGION(memory + at, sizeof(word));
  for (int slot = 0; slot < SLOTS; slot++)
    if (!written[slot])
      mprotect(memory + slot * SLOT_WORDS, SLOT_BYTES, PROT_READ);
}

static void report(const char *fault)
{
  printf("%d %s %d\n", progress->variant, fault, progress->trial);
  fflush(stdout);
  progress->failed[progress->variant] = 1;
}

static void probe(void) { reached = 1; }

static void check(const struct variant *variant)
{
  if (variant->link && progress->trial == 0) {
    *variant->link = probe;
    reached = 0;
    run(variant->kernel);
    restore();
    if (!reached)
      printf("%d falls-back 0\n", progress->variant), fflush(stdout);
  }
  if (variant->link)
    *variant->link = variant->region;
  struct outcome found = run(variant->kernel);
  if (!restore() || memcmp(found.out, wanted.out, sizeof found.out))
    report("differs");
  else if (found.has_errno != wanted.has_errno)
    report("errno");
}

static void check_the_rest(void)
{
  setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60});
  for (; progress->trial < trials; progress->trial++, progress->variant = 0) {
    int next = progress->variant;
    progress->variant = -1;
    run_source();
    for (progress->variant = next; variants[progress->variant].kernel; progress->variant++)
      if (!progress->failed[progress->variant])
        check(&variants[progress->variant]);
    mprotect(memory, sizeof start, PROT_READ | PROT_WRITE);
    ASAN_UNPOISON_MEMORY_REGION(memory, sizeof start);
  }
}

int main(void)
{
  memory = mmap(0, sizeof start, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  progress = mmap(0, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  fill(start);
  while (progress->trial < trials) {
    if (fork() == 0) {
      check_the_rest();
      _exit(0);
    }
    int status = -1;
    wait(&status);
    // The source itself is at fault.
    if (status != 0 && progress->variant < 0)
      return 1;
    if (status != 0) {
      report("stops");
      fprintf(stderr, "\nend of report\n");
    }
  }
  return 0;
}
