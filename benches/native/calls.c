// calls FILE.mtx N: the least time for one call from C, kernel included.
#include "timing.h"

static double *ones(int64_t count) {
  double *values = aligned_alloc(64, (count / 8 + 1) * 64);
  if (!values) abort();
  for (int64_t at = 0; at < count; at++) values[at] = 1;
  return values;
}

static void measure(const char *name, fsspmdm_operator *a, int n) {
  int64_t m, k;
  fsspmdm_handle *op;
  check(fsspmdm_operator_shape(a, &m, &k));
  check(fsspmdm_create(&op, a, FSSPMDM_F64, n, NULL));
  double *b = ones(k * n), *c = ones(m * n), least = 1e300;
  const int64_t calls = 1 + 100000 / (1 + (m + k) * n);
  for (int round = 0; round < 1000; round++) {
    const double start = nanoseconds();
    for (int64_t call = 0; call < calls; call++) check(fsspmdm_execute_f64(op, b, c));
    const double time = (nanoseconds() - start) / calls;
    if (time < least) least = time;
  }
  printf("C        %-28s %10.2f ns\n", name, least);
  free(b), free(c), fsspmdm_destroy(op), fsspmdm_operator_destroy(a);
}

int main(int count, char **arguments) {
  const double two = 2;
  fsspmdm_operator *a;
  if (count != 3) return EXIT_FAILURE;
  check(fsspmdm_operator_from_dense_f64(&a, 1, 1, FSSPMDM_ROW_MAJOR, &two, 1));
  measure("1 x 1, n = 4", a, 4);
  check(fsspmdm_operator_from_file(&a, arguments[1]));
  measure("operator", a, atoi(arguments[2]));
  return EXIT_SUCCESS;
}
