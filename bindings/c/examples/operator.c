// Applies a fixed operator, the second difference, to many columns at once.
#include <fsspmdm.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 3, K = 5, N = 40 };

static void check(fsspmdm_status status) {
  if (status == FSSPMDM_OK) return;
  fprintf(stderr, "%s\n", fsspmdm_message());
  exit(EXIT_FAILURE);
}

int main(void) {
  const double values[M * K] = {1, -2, 1, 0, 0, 0, 1, -2, 1, 0, 0, 0, 1, -2, 1};
  double b[K * N], c[M * N];
  fsspmdm_operator *a;
  fsspmdm_handle *op;
  const char *report;

  check(fsspmdm_operator_from_dense_f64(&a, M, K, FSSPMDM_ROW_MAJOR, values, K));
  check(fsspmdm_create(&op, a, FSSPMDM_F64, N, NULL));
  fsspmdm_operator_destroy(a);

  // Column j is the parabola j x^2, whose second difference is 2 j.
  for (int x = 0; x < K; x++)
    for (int j = 0; j < N; j++) b[x * N + j] = j * x * x;
  check(fsspmdm_execute_f64(op, b, c));
  for (int at = 0; at < M * N; at++)
    if (c[at] != 2 * (at % N)) return EXIT_FAILURE;

  check(fsspmdm_report(op, &report));
  puts(report);
  fsspmdm_destroy(op);
  return EXIT_SUCCESS;
}
