// Options that are shorter than the library's, as from an older header.

#include <fsspmdm.h>

#include "check.h"

int main(void) {
  const double value = 3, b = 5;
  double c = 1;
  fsspmdm_operator *a;
  fsspmdm_handle *op;
  fsspmdm_gemm *gemm;
  fsspmdm_options options;
  fsspmdm_gemm_options gemm_options;
  const char *message = fsspmdm_message();

  // Whatever lies past `size` would be refused if it were read.
  memset(&options, 0xff, sizeof options);
  options.size = offsetof(fsspmdm_options, ldb), options.alpha = 2, options.beta = 1;
  OK(fsspmdm_operator_from_dense_f64(&a, 1, 1, FSSPMDM_ROW_MAJOR, &value, 0));
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, 1, &options));
  OK(fsspmdm_execute_f64(op, &b, &c));
  CHECK(c == 31);
  OK(fsspmdm_destroy(op));

  memset(&gemm_options, 0xff, sizeof gemm_options);
  gemm_options.size = offsetof(fsspmdm_gemm_options, beta), gemm_options.alpha = -1;
  OK(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, 1, 1, 1, &gemm_options));
  OK(fsspmdm_gemm_execute_f64(gemm, &value, &b, &c));
  CHECK(c == -15);
  OK(fsspmdm_gemm_destroy(gemm));

  options.size = offsetof(fsspmdm_options, beta) + 4;
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_F64, 1, &options), INVALID_ARGUMENT, "options.size is");
  options.size = sizeof options + 8;
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_F64, 1, &options), INVALID_ARGUMENT, "newer header");
  CHECK(strstr(message, "newer header") != NULL);

  // Padding at the end would be taken for the next field to be added.
  CHECK(offsetof(fsspmdm_options, accumulate_f64) + sizeof(int) == sizeof options);
  CHECK(offsetof(fsspmdm_gemm_options, target) + sizeof(char *) == sizeof gemm_options);
  CHECK(offsetof(fsspmdm_fused_options, plan) + sizeof(char *) == sizeof(fsspmdm_fused_options));
  OK(fsspmdm_operator_destroy(a));
  return 0;
}
