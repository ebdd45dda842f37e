// A program of release 0.1.0, built on the unchanged copy of that release's header beside it.

#include <assert.h>

#include "fsspmdm.h"

int main(void) {
  // A = [1 2; 0 3] and B = [1 3; 2 4], by columns. B and C have gaps.
  const double values[] = {1, 0, 2, 3}, b[] = {1, 2, 0, 3, 4};
  double c[] = {1, 1, 7, 7, 1, 1};
  const double once[] = {9, 11, 7, 7, 21, 23}, twice[] = {14, 17, 7, 7, 32, 35};
  fsspmdm_operator *a;
  fsspmdm_handle *op;
  fsspmdm_gemm *gemm;
  fsspmdm_options options = fsspmdm_default_options();
  fsspmdm_gemm_options gemm_options = fsspmdm_default_gemm_options();

  options.alpha = 2, options.beta = -1, options.ldb = 3, options.ldc = 4;
  options.order = FSSPMDM_COLUMN_MAJOR, options.effort = FSSPMDM_ESTIMATE, options.updatable = 1;
  assert(fsspmdm_operator_from_dense_f64(&a, 2, 2, FSSPMDM_COLUMN_MAJOR, values, 0) == FSSPMDM_OK);
  assert(fsspmdm_create(&op, a, FSSPMDM_F64, 2, &options) == FSSPMDM_OK);
  assert(fsspmdm_update(op, a) == FSSPMDM_OK);
  assert(fsspmdm_execute_f64(op, b, c) == FSSPMDM_OK && !memcmp(c, once, sizeof c));
  assert(fsspmdm_execute_f32(op, NULL, NULL) == FSSPMDM_WRONG_OBJECT);
  assert(fsspmdm_destroy(op) == FSSPMDM_OK);

  gemm_options.beta = 1, gemm_options.ldb = 3, gemm_options.ldc = 4, gemm_options.order = FSSPMDM_COLUMN_MAJOR;
  assert(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, 2, 2, 2, &gemm_options) == FSSPMDM_OK);
  assert(fsspmdm_gemm_execute_f64(gemm, values, b, c) == FSSPMDM_OK && !memcmp(c, twice, sizeof c));
  assert(fsspmdm_gemm_destroy(gemm) == FSSPMDM_OK);

  // The last field of each struct is still read from where it was.
  options.non_temporal = gemm_options.accumulate_f64 = 2;
  assert(fsspmdm_create(&op, a, FSSPMDM_F64, 2, &options) && strstr(fsspmdm_message(), "non_temporal is 2"));
  assert(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, 2, 2, 2, &gemm_options));
  assert(strstr(fsspmdm_message(), "accumulate_f64 is 2"));
  return fsspmdm_operator_destroy(a);
}
