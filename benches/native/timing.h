// What the C benchmarks share.
#include <fsspmdm.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(fsspmdm_status status) {
  if (status == FSSPMDM_OK) return;
  fprintf(stderr, "%s\n", fsspmdm_message());
  exit(EXIT_FAILURE);
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e9 * now.tv_sec + now.tv_nsec;
}
