// Fused kernels: results in each layout, and the calls that are refused.
#include "check.h"

enum { BLOCKS = 3, N = 5, U = BLOCKS * 3 * N, Q = BLOCKS * 2 * N };

static const char *const TEXT = "argument q 2; argument u 3; number dt\nresult w = A @ u\nupdate q = q + dt * w";
static const double A[] = {1, 0, 2, 0, -3, 4}, DT = 2;
static const char *const NAME = "A";
static fsspmdm_operator *a;

static fsspmdm_status create(fsspmdm_fused **kernel, const char *text, int precision, int order) {
  fsspmdm_fused_options options = fsspmdm_default_fused_options();
  options.blocks = BLOCKS;
  options.effort = FSSPMDM_ESTIMATE;
  return fsspmdm_fused_create(kernel, text, 1, &NAME, &a, precision, order, N, &options);
}

static void computes(int order, int parallel) {
  double u[U], q[Q], old[Q], w[Q], *results[] = {w, q};
  const double *arguments[] = {u};
  fsspmdm_fused *kernel;
  fill(u, U);
  fill(q, Q);
  memcpy(old, q, sizeof q);
  OK(create(&kernel, TEXT, FSSPMDM_F64, order));
  OK(fsspmdm_fused_execute_f64(kernel, BLOCKS, 1, arguments, 1, &DT, 2, results, parallel));
  for (int at = 0; at < Q; at++) {
    int block = at / (2 * N), row = at / N % 2, column = at % N, is_by_rows = order == FSSPMDM_ROW_MAJOR;
    int own = block * 2 * N + place(order, row, column, is_by_rows ? N : 2);
    double sum = 0;
    for (int k = 0; k < 3; k++) sum += A[3 * row + k] * u[block * 3 * N + place(order, k, column, is_by_rows ? N : 3)];
    CHECK(w[own] == sum && q[own] == old[own] + DT * sum);
  }
  OK(fsspmdm_fused_destroy(kernel));
}

static void computes_floats_from_a_file(void) {
  float u[] = {1, 2, 3}, w[] = {0, -1, 0}, *results[] = {w};
  const float *arguments[] = {u};
  fsspmdm_blocks from = {u, {1, 3, 1}, {0, 1, 1}}, to = {w, {1, 2, 1}, {0, 2, 1}};
  fsspmdm_fused *kernel;
  const char *report;
  FILE *file = fopen("product.graph", "w");
  CHECK(file && fputs("argument u 3\r\nresult w = A @ u\r\n", file) >= 0 && fclose(file) == 0);
  OK(fsspmdm_fused_create_from_file(&kernel, "product.graph", 1, &NAME, &a, FSSPMDM_F32, FSSPMDM_ROW_MAJOR, 1, NULL));
  OK(fsspmdm_fused_execute_strided_f32(kernel, 1, &from, 0, NULL, 1, &to, 0));
  CHECK(w[0] == 7 && w[1] == -1 && w[2] == 6);
  OK(fsspmdm_fused_execute_f32(kernel, 1, 1, arguments, 0, NULL, 1, results, 0));
  CHECK(w[1] == 6);
  to.shape[1] = 1;
  REFUSED(fsspmdm_fused_execute_strided_f32(kernel, 1, &from, 0, NULL, 1, &to, 0), INVALID_ARGUMENT, "w: each block");
  from.strides[1] = -1;
  REFUSED(fsspmdm_fused_execute_strided_f32(kernel, 1, &from, 0, NULL, 1, &to, 0), INVALID_ARGUMENT, "negative");
  OK(fsspmdm_fused_report(kernel, &report));
  CHECK(strstr(report, "takes 3 rows to 2") != NULL);
  OK(fsspmdm_fused_destroy(kernel));
}

static void refuses_texts(void) {
  fsspmdm_fused *kernel;
  REFUSED(create(&kernel, "argument u 2\nresult w = A @ u", FSSPMDM_F64, 0), FORMAT, "line 2: invalid graph: a 2");
  CHECK(kernel == NULL);
  REFUSED(create(&kernel, "argument u 1e9", FSSPMDM_F64, 0), TOO_LARGE, "line 1");
  REFUSED(create(&kernel, "matrix B = 'absent.mtx'", FSSPMDM_F64, 0), IO, "absent.mtx");
  REFUSED(create(&kernel, NULL, FSSPMDM_F64, 0), INVALID_ARGUMENT, "text is NULL");
  REFUSED(fsspmdm_fused_create(&kernel, TEXT, 1, NULL, &a, FSSPMDM_F64, 0, N, NULL), INVALID_ARGUMENT, "names is NULL");
}

static void refuses_calls(void) {
  double memory[U + 2 * Q], before[U + 2 * Q], *u = memory, *w = u + U, *q = w + Q;
  const double *arguments[] = {u, q};
  fsspmdm_fused *kernel;
  fill(memory, U + 2 * Q);
  memcpy(before, memory, sizeof memory);
  OK(create(&kernel, TEXT, FSSPMDM_F64, FSSPMDM_ROW_MAJOR));
#define CALL(blocks, count, numbers, first, second) \
  fsspmdm_fused_execute_f64(kernel, blocks, count, arguments, 1, numbers, 2, (double *[]){first, second}, 0)
  REFUSED(CALL(BLOCKS, 2, &DT, w, q), INVALID_ARGUMENT, "not updated is 2, but the kernel takes 1 (u)");
  REFUSED(CALL(-1, 1, &DT, w, q), INVALID_ARGUMENT, "blocks is -1");
  REFUSED(CALL(INT64_MAX, 1, &DT, w, q), INVALID_ARGUMENT, "larger than memory");
  REFUSED(CALL(BLOCKS, 1, NULL, w, q), INVALID_ARGUMENT, "numbers is NULL");
  REFUSED(CALL(BLOCKS, 1, &DT, w, NULL), INVALID_ARGUMENT, "q is NULL");
  REFUSED(CALL(BLOCKS, 1, &DT, (double *)((char *)w + 1), q), INVALID_ARGUMENT, "w is not aligned");
  REFUSED(CALL(BLOCKS, 1, &DT, u, q), OVERLAP, "declare the argument with `update`");
  REFUSED(CALL(BLOCKS, 1, &DT, w - 1, q), OVERLAP, "w overlaps u");
  REFUSED(CALL(BLOCKS, 1, &DT, w, q - 1), OVERLAP, "q overlaps w");
  REFUSED(CALL(BLOCKS, 1, q + Q - 1, w, q), OVERLAP, "q overlaps the numbers");
  REFUSED(fsspmdm_fused_execute_f32(kernel, 1, 0, NULL, 0, NULL, 0, NULL, 0), WRONG_OBJECT, "an f64 fused kernel");
  OK(CALL(0, 1, &DT, NULL, NULL));
  CHECK(memcmp(before, memory, sizeof memory) == 0);
  OK(CALL(BLOCKS, 1, &DT, w, q));
  OK(fsspmdm_fused_destroy(kernel));
}

int main(void) {
  OK(fsspmdm_operator_from_dense_f64(&a, 2, 3, FSSPMDM_ROW_MAJOR, A, 0));
  for (int parallel = 0; parallel < 2; parallel++) {
    computes(FSSPMDM_ROW_MAJOR, parallel);
    computes(FSSPMDM_COLUMN_MAJOR, parallel);
  }
  computes_floats_from_a_file();
  refuses_texts();
  refuses_calls();
  OK(fsspmdm_operator_destroy(a));
  return EXIT_SUCCESS;
}
