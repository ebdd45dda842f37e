// What the C tests share. Their data are small integers, so every result is exact.
#include <fsspmdm.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(condition, __FILE__, __LINE__, #condition)
#define OK(call) CHECK((call) == FSSPMDM_OK)
#define REFUSED(call, status, words) CHECK((call) == FSSPMDM_##status && strstr(fsspmdm_message(), words))

static void check(int holds, const char *file, int line, const char *text) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\nlatest message: %s\n", file, line, text, fsspmdm_message());
  exit(EXIT_FAILURE);
}

static inline void fill(double *values, int count) {
  for (int at = 0; at < count; at++) values[at] = rand() % 19 - 9;
}

static inline void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static inline int place(int order, int row, int column, int leading) {
  return order == FSSPMDM_ROW_MAJOR ? row * leading + column : column * leading + row;
}
