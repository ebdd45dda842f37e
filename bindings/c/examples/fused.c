// Steps heat along many short rods with one fused kernel: two products and the pointwise work between them.
#include <fsspmdm.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 100, NODES = 3, N = 8 };

static const char *const TEXT =
    "argument u 3            \n"
    "argument conductance 2  \n"
    "number dt               \n"
    "update u = u - dt * (D.T @ (conductance * (D @ u)))";

static void check(fsspmdm_status status) {
  if (status == FSSPMDM_OK) return;
  fprintf(stderr, "%s\n", fsspmdm_message());
  exit(EXIT_FAILURE);
}

int main(void) {
  static double u[BLOCKS * NODES * N], conductance[BLOCKS * (NODES - 1) * N];
  const double differences[] = {-1, 1, 0, 0, -1, 1}, dt = 0.25;
  const char *name = "D";
  const double *arguments[] = {conductance};
  double *results[] = {u};
  fsspmdm_operator *d;
  fsspmdm_fused *step;

  check(fsspmdm_operator_from_dense_f64(&d, NODES - 1, NODES, FSSPMDM_ROW_MAJOR, differences, 0));
  check(fsspmdm_fused_create(&step, TEXT, 1, &name, &d, FSSPMDM_F64, FSSPMDM_ROW_MAJOR, N, NULL));
  fsspmdm_operator_destroy(d);

  // Each column is a rod whose first node is hot. The heat spreads until every node has a third of it.
  for (int at = 0; at < BLOCKS * NODES * N; at++) u[at] = at / N % NODES == 0 ? 3 : 0;
  for (int at = 0; at < BLOCKS * (NODES - 1) * N; at++) conductance[at] = 1 + at % 2;
  for (int time = 0; time < 100; time++)
    check(fsspmdm_fused_execute_f64(step, BLOCKS, 1, arguments, 1, &dt, 1, results, 0));
  for (int at = 0; at < BLOCKS * NODES * N; at++)
    if (!(u[at] > 1 - 1e-9 && u[at] < 1 + 1e-9)) return EXIT_FAILURE;

  fsspmdm_fused_destroy(step);
  return EXIT_SUCCESS;
}
