// A complex product from C, beside a plain loop over compressed rows. A is the five-point Laplacian of a periodic grid
// with a phase on every link, as for a particle in a magnetic field. complex.f90 times the same from Fortran.
#include <complex.h>
#include <math.h>

#include "timing.h"

enum { POINTS = 5 };

static void plain(int m, int n, const int32_t *starts, const int32_t *columns, const double complex *values,
                  const double complex *restrict b, double complex *restrict c) {
  for (int row = 0; row < m; row++) {
    for (int j = 0; j < n; j++) c[row * n + j] = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++)
      for (int j = 0; j < n; j++) c[row * n + j] += values[at] * b[columns[at] * n + j];
  }
}

static void measure(int side, int n) {
  const int m = side * side, steps[POINTS] = {0, 1, -1, side, -side}, calls = 1 + 100000 / (m * n);
  int32_t *starts = malloc((m + 1) * sizeof *starts), *columns = malloc(POINTS * m * sizeof *columns);
  double complex *values = malloc(POINTS * m * sizeof *values), *b = malloc(3 * m * n * sizeof *b);
  if (!starts || !columns || !values || !b) abort();
  double complex *c = b + m * n, *expected = c + m * n;
  for (int row = 0; row <= m; row++) starts[row] = POINTS * row;
  for (int at = 0; at < POINTS * m; at++) {
    columns[at] = (at / POINTS + steps[at % POINTS] + m) % m;
    values[at] = at % POINTS ? -cexp(I * at) : 4;
  }
  for (int at = 0; at < m * n; at++) b[at] = at % 7 + at % 3 * I;

  fsspmdm_operator *a;
  fsspmdm_handle *op;
  check(fsspmdm_operator_from_csr_complex_f64(&a, m, m, starts, columns, values, 0));
  check(fsspmdm_create(&op, a, FSSPMDM_COMPLEX_F64, n, NULL));
  double by_handle = INFINITY, by_loop = INFINITY;
  for (int round = 0; round < 50; round++) {
    const double start = nanoseconds();
    for (int call = 0; call < calls; call++) check(fsspmdm_execute_complex_f64(op, b, c));
    const double middle = nanoseconds();
    for (int call = 0; call < calls; call++) plain(m, n, starts, columns, values, b, expected);
    by_loop = fmin(by_loop, (nanoseconds() - middle) / calls);
    by_handle = fmin(by_handle, (middle - start) / calls);
  }
  for (int at = 0; at < m * n; at++)
    if (!(cabs(c[at] - expected[at]) < 1e-12)) abort();
  printf("C        complex, %6d rows, n = %2d: %9.2f us; a plain loop %9.2f us\n", m, n, by_handle / 1e3,
         by_loop / 1e3);
  free(starts), free(columns), free(values), free(b), fsspmdm_destroy(op), fsspmdm_operator_destroy(a);
}

int main(void) {
  measure(6, 40);
  measure(500, 8);
  return EXIT_SUCCESS;
}
