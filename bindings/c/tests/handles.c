#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { M = 2, K = 3, N = 5, LD = 7, ROOM = 3 * LD * LD };
static const double A[M * K] = {1, 0, 2, 0, -3, 4};
static const int32_t STARTS[] = {0, 2, 4}, COLUMNS[] = {2, 0, 1, 2};
static const double VALUES[] = {2, 1, -3, 4};

static void multiply(int order, int n, double alpha, double beta, const double *b, int ldb, double *c, int ldc) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < n; j++) {
      c[place(order, i, j, ldc)] *= beta;
      for (int l = 0; l < K; l++) c[place(order, i, j, ldc)] += alpha * A[i * K + l] * b[place(order, l, j, ldb)];
    }
}

static void check_equal(const double *found, const double *expected, int count) {
  for (int at = 0; at < count; at++) CHECK(found[at] == expected[at]);
}

// Checks in f32 that the operator is A, and destroys it.
static void check_is_a(fsspmdm_operator *a) {
  const float identity[K * K] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  float c[4][M * K];
  int64_t m, k;
  fsspmdm_handle *op;
  OK(fsspmdm_operator_shape(a, &m, &k));
  CHECK(m == M && k == K);
  OK(fsspmdm_create(&op, a, FSSPMDM_F32, K, NULL));
  OK(fsspmdm_operator_destroy(a));
  OK(fsspmdm_execute_f32(op, identity, c[0]));
  OK(fsspmdm_execute_parallel_f32(op, identity, c[1]));
  OK(fsspmdm_execute_batch_f32(op, 1, identity, c[2], 0));
  OK(fsspmdm_execute_strided_f32(op, FSSPMDM_ROW_MAJOR, K, identity, 0, c[3], 0, 0));
  for (int at = 0; at < 4 * M * K; at++) CHECK(c[at / (M * K)][at % (M * K)] == A[at % (M * K)]);
  OK(fsspmdm_destroy(op));
}

static void every_source_gives_the_same_operator(void) {
  const float by_column[] = {1, 0, 9, 0, -3, 9, 2, 4}, values[] = {1, 2, -3, 4};
  const int32_t starts[] = {1, 3, 5}, columns[] = {1, 3, 2, 3};
  fsspmdm_operator *a;
  OK(fsspmdm_operator_from_dense_f64(&a, M, K, FSSPMDM_ROW_MAJOR, A, 0));
  check_is_a(a);
  OK(fsspmdm_operator_from_dense_f32(&a, M, K, FSSPMDM_COLUMN_MAJOR, by_column, 3));
  check_is_a(a);
  OK(fsspmdm_operator_from_csr_f64(&a, M, K, STARTS, COLUMNS, VALUES, 0));
  check_is_a(a);
  OK(fsspmdm_operator_from_csr_f32(&a, M, K, starts, columns, values, 1));
  check_is_a(a);
  write_file("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 4\n1 1 1\n1 3 2\n2 2 -3\n2 3 4\n");
  OK(fsspmdm_operator_from_file(&a, "a.mtx"));
  check_is_a(a);
}

static void bad_operators_are_refused(void) {
  const int32_t falling[] = {0, 3, 2};
  const double not_finite[] = {NAN};
  fsspmdm_operator *a = (fsspmdm_operator *)&a;
  REFUSED(fsspmdm_operator_from_dense_f64(&a, -1, K, 0, A, 0), INVALID_ARGUMENT, "m is -1");
  CHECK(a == NULL);
  REFUSED(fsspmdm_operator_from_dense_f64(NULL, M, K, 0, A, 0), INVALID_ARGUMENT, "result is NULL");
  REFUSED(fsspmdm_operator_from_dense_f64(&a, M, K, 7, A, 0), INVALID_ARGUMENT, "order is 7");
  REFUSED(fsspmdm_operator_from_dense_f64(&a, M, K, 0, NULL, 0), INVALID_ARGUMENT, "values is NULL");
  REFUSED(fsspmdm_operator_from_dense_f64(&a, M, K, 0, A, 2), INVALID_ARGUMENT, "at least 3");
  REFUSED(fsspmdm_operator_from_dense_f64(&a, 1, 1, 0, not_finite, 0), INVALID_ARGUMENT, "not finite");
  REFUSED(fsspmdm_operator_from_csr_f64(&a, INT64_MAX, K, STARTS, COLUMNS, VALUES, 0), TOO_LARGE, "limit");
  REFUSED(fsspmdm_operator_from_csr_f64(&a, M, K, STARTS, COLUMNS, VALUES, 1), INVALID_ARGUMENT, "count from 1");
  REFUSED(fsspmdm_operator_from_csr_f64(&a, M, K, STARTS, COLUMNS, VALUES, 2), INVALID_ARGUMENT, "base is 2");
  REFUSED(fsspmdm_operator_from_csr_f64(&a, M, K, falling, COLUMNS, VALUES, 0), INVALID_ARGUMENT, "from 3 to 2");
  REFUSED(fsspmdm_operator_from_csr_f64(&a, M, 2, STARTS, COLUMNS, VALUES, 0), INVALID_ARGUMENT, "holds 2");
  REFUSED(fsspmdm_operator_from_file(&a, "missing.mtx"), IO, "missing.mtx");
  write_file("bad.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 1 one\n");
  REFUSED(fsspmdm_operator_from_file(&a, "bad.mtx"), FORMAT, "line 3");
}

static void every_call_obeys_the_options(const fsspmdm_operator *a, int order, int variant) {
  double b[ROOM], c[ROOM], expected[ROOM];
  const int b_step = (order ? N : K) * LD, c_step = (order ? N : M) * (LD - 1);
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.alpha = 2, options.beta = -1, options.order = order, options.ldb = LD, options.ldc = LD - 1;
  options.effort = FSSPMDM_ESTIMATE, options.plain_summation = options.non_temporal = variant;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, N, &options));
  for (int call = 0; call < 4; call++) {
    fill(b, ROOM), fill(c, ROOM), memcpy(expected, c, sizeof c);
    for (int member = 0; member < (call == 3 ? 3 : 1); member++)
      multiply(order, N, 2, -1, b + member * b_step, LD, expected + member * c_step, LD - 1);
    if (call == 0) OK(fsspmdm_execute_f64(op, b, c));
    if (call == 1) OK(fsspmdm_execute_parallel_f64(op, b, c));
    if (call == 2) OK(fsspmdm_execute_strided_f64(op, order, N, b, LD, c, LD - 1, variant));
    if (call == 3) OK(fsspmdm_execute_batch_f64(op, 3, b, c, variant));
    check_equal(c, expected, ROOM);
  }
  OK(fsspmdm_destroy(op));
}

static void any_layout_takes_blocks_of_one_array_and_survives_a_fork(const fsspmdm_operator *a) {
  enum { WIDE = 200000 };
  static double x[K * 2 * WIDE], expected[K * 2 * WIDE];
  int status;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.any_layout = 1, options.effort = FSSPMDM_ESTIMATE;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, 100, &options));
  fill(x, K * 2 * WIDE), memcpy(expected, x, sizeof x);
  multiply(0, WIDE, 1, 0, x, 2 * WIDE, expected + WIDE, 2 * WIDE);
  OK(fsspmdm_execute_strided_f64(op, 0, WIDE, x, 2 * WIDE, x + WIDE, 2 * WIDE, 1));
  REFUSED(fsspmdm_execute_strided_f64(op, 0, WIDE, x, 2 * WIDE, x + WIDE - 1, 2 * WIDE, 0), OVERLAP, "overlaps B");
  REFUSED(fsspmdm_execute_strided_f64(op, 0, 4, x, 3, x + WIDE, 4, 0), INVALID_ARGUMENT, "ldb is 3");
  REFUSED(fsspmdm_execute_f64(op, x, x + WIDE), INVALID_ARGUMENT, "any_layout");
  REFUSED(fsspmdm_execute_batch_f64(op, 1, x, x + WIDE, 0), INVALID_ARGUMENT, "any_layout");
  OK(fsspmdm_execute_strided_f64(op, 0, 0, NULL, 0, NULL, 0, 0));
  check_equal(x, expected, K * 2 * WIDE);
  if (fork() == 0) {
    alarm(60);
    _exit(fsspmdm_execute_strided_f64(op, 0, WIDE, x, 2 * WIDE, x + WIDE, 2 * WIDE, 1));
  }
  CHECK(wait(&status) > 0 && status == 0);
  OK(fsspmdm_destroy(op));
}

static void bad_calls_are_refused_and_leave_c_alone(fsspmdm_operator *a) {
  double b[ROOM], c[ROOM], before[ROOM];
  float single[ROOM] = {0};
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  REFUSED(fsspmdm_create(&op, a, 8, N, NULL), INVALID_ARGUMENT, "precision is 8");
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_F64, -N, NULL), INVALID_ARGUMENT, "n is -5");
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_F64, INT64_MAX, NULL), TOO_LARGE, "limit");
  REFUSED(fsspmdm_create(&op, NULL, FSSPMDM_F64, N, NULL), WRONG_OBJECT, "given NULL");
  options.effort = 3;
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_F64, N, &options), INVALID_ARGUMENT, "effort is 3");
  options.size = 0;
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_F64, N, &options), INVALID_ARGUMENT, "options.size is 0");

  OK(fsspmdm_create(&op, a, FSSPMDM_F64, N, NULL));
  fill(b, ROOM), fill(c, ROOM), memcpy(before, c, sizeof c);
  REFUSED(fsspmdm_execute_f64(NULL, b, c), WRONG_OBJECT, "given NULL");
  REFUSED(fsspmdm_execute_f64((fsspmdm_handle *)a, b, c), WRONG_OBJECT, "given an operator");
  REFUSED(fsspmdm_execute_f32(op, single, single + 50), WRONG_OBJECT, "given an f64 handle");
  REFUSED(fsspmdm_execute_f64(op, NULL, c), INVALID_ARGUMENT, "B is NULL");
  REFUSED(fsspmdm_execute_f64(op, b, NULL), INVALID_ARGUMENT, "C is NULL");
  REFUSED(fsspmdm_execute_f64(op, b, (double *)((uintptr_t)c + 4)), INVALID_ARGUMENT, "C is not aligned");
  REFUSED(fsspmdm_execute_f64(op, c, c + K * N - 1), OVERLAP, "overlaps B");
  REFUSED(fsspmdm_execute_parallel_f64(op, c + M * N - 1, c), OVERLAP, "overlaps B");
  REFUSED(fsspmdm_execute_batch_f64(op, 2, c, c + K * N, 0), OVERLAP, "batch");
  REFUSED(fsspmdm_execute_batch_f64(op, -1, b, c, 0), INVALID_ARGUMENT, "count is -1");
  REFUSED(fsspmdm_execute_batch_f64(op, INT64_MAX, b, c, 0), INVALID_ARGUMENT, "larger than memory");
  REFUSED(fsspmdm_execute_strided_f64(op, 1, N, b, 0, c, 0, 0), INVALID_ARGUMENT, "created for row-major");
  REFUSED(fsspmdm_update(op, a), INVALID_ARGUMENT, "updatable");
  REFUSED(fsspmdm_destroy((fsspmdm_handle *)a), WRONG_OBJECT, "given an operator");
  check_equal(c, before, ROOM);
  OK(fsspmdm_execute_f64(op, c, c + K * N));
  OK(fsspmdm_destroy(op));
  OK(fsspmdm_destroy(NULL));
}

static void update_replaces_the_values(const fsspmdm_operator *a) {
  const double values[] = {20, 10, 30, 0}, b[] = {1, 2, 3};
  double c[M];
  fsspmdm_operator *next;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.updatable = 1;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, 1, &options));
  OK(fsspmdm_operator_from_csr_f64(&next, M, K, STARTS, COLUMNS, values, 0));
  OK(fsspmdm_update(op, next));
  OK(fsspmdm_execute_f64(op, b, c));
  CHECK(c[0] == 70 && c[1] == 60);
  OK(fsspmdm_operator_destroy(next));
  OK(fsspmdm_destroy(op));
}

static void saved_wisdom_is_recalled(const fsspmdm_operator *a) {
  fsspmdm_options options = fsspmdm_default_options();
  for (int is_saved = 0; is_saved < 2; is_saved++) {
    fsspmdm_wisdom *wisdom;
    fsspmdm_handle *op;
    const char *report;
    OK(is_saved ? fsspmdm_wisdom_load(&wisdom, "test.wisdom") : fsspmdm_wisdom_create(&wisdom));
    options.wisdom = wisdom;
    OK(fsspmdm_create(&op, a, FSSPMDM_F64, 40, &options));
    OK(fsspmdm_report(op, &report));
    CHECK((strstr(report, "wisdom") != NULL) == is_saved);
    OK(fsspmdm_wisdom_save(wisdom, "test.wisdom"));
    OK(fsspmdm_wisdom_destroy(wisdom));
    OK(fsspmdm_destroy(op));
  }
}

int main(void) {
  fsspmdm_operator *a;
  CHECK(*fsspmdm_message() == 0);
  every_source_gives_the_same_operator();
  bad_operators_are_refused();
  OK(fsspmdm_operator_from_dense_f64(&a, M, K, FSSPMDM_ROW_MAJOR, A, K));
  for (int variant = 0; variant < 4; variant++) every_call_obeys_the_options(a, variant % 2, variant / 2);
  any_layout_takes_blocks_of_one_array_and_survives_a_fork(a);
  bad_calls_are_refused_and_leave_c_alone(a);
  update_replaces_the_values(a);
  saved_wisdom_is_recalled(a);
  OK(fsspmdm_operator_destroy(a));
  return 0;
}
