// Complex operators, scalars and arrays: in double precision, or in single with -DSINGLE.
#include <complex.h>
#include <math.h>

#include "check.h"

#ifdef SINGLE
typedef float Real;
typedef float complex Complex;
#define FOR_REAL(name) fsspmdm_##name##_f32
#define FOR_COMPLEX(name) fsspmdm_##name##_complex_f32
enum { REAL = FSSPMDM_F32, COMPLEX = FSSPMDM_COMPLEX_F32, OTHER_COMPLEX = FSSPMDM_COMPLEX_F64 };
#else
typedef double Real;
typedef double complex Complex;
#define FOR_REAL(name) fsspmdm_##name##_f64
#define FOR_COMPLEX(name) fsspmdm_##name##_complex_f64
enum { REAL = FSSPMDM_F64, COMPLEX = FSSPMDM_COMPLEX_F64, OTHER_COMPLEX = FSSPMDM_COMPLEX_F32 };
#endif

enum { M = 2, K = 3, N = 5, LD = 7, ROOM = 3 * LD * LD };
static const Complex A[M * K] = {1 + I, 0, 2, 0, -3 * I, 4 - 2 * I}, VALUES[] = {1 + I, 2, -3 * I, 4 - 2 * I};
static const int32_t STARTS[] = {0, 2, 4}, ROWS[] = {0, 0, 1, 1}, COLUMNS[] = {0, 2, 1, 2};

static void fill_complex(Complex *values) {
  for (int at = 0; at < ROOM; at++) values[at] = rand() % 19 - 9 + (rand() % 19 - 9) * I;
}

// Checks that the handle, which is for as many columns as its A has, multiplies by this matrix.
static void check_applies(const fsspmdm_handle *op, const Complex *expected) {
  Complex identity[K * K] = {0}, c[K * K];
  int64_t m, k;
  OK(fsspmdm_shape(op, &m, &k));
  for (int row = 0; row < k; row++) identity[row * k + row] = 1;
  OK(FOR_COMPLEX(execute)(op, identity, c));
  for (int at = 0; at < m * k; at++) CHECK(c[at] == expected[at]);
}

// Also destroys the operator.
static void check_is(fsspmdm_operator *a, int m, int k, const Complex *expected) {
  int is_complex;
  int64_t rows, columns;
  fsspmdm_handle *op;
  OK(fsspmdm_operator_is_complex(a, &is_complex));
  OK(fsspmdm_operator_shape(a, &rows, &columns));
  CHECK(is_complex == 1 && rows == m && columns == k);
  OK(fsspmdm_create(&op, a, COMPLEX, k, NULL));
  check_applies(op, expected);
  OK(fsspmdm_destroy(op));
  OK(fsspmdm_operator_destroy(a));
}

static void every_source_gives_its_operator(const fsspmdm_operator *a) {
  const double complex doubles[] = {1 + I, 2, -3 * I, 4 - 2 * I};
  fsspmdm_operator *made;
  OK(FOR_COMPLEX(operator_from_csr)(&made, M, K, STARTS, COLUMNS, VALUES, 0));
  check_is(made, M, K, A);
  OK(fsspmdm_operator_from_coo_complex_f64(&made, M, K, 4, ROWS, COLUMNS, doubles, 0));
  check_is(made, M, K, A);
  OK(fsspmdm_operator_save(a, "complex.mtx.gz"));
  OK(fsspmdm_operator_from_file(&made, "complex.mtx.gz"));
  check_is(made, M, K, A);
  write_file("hermitian.mtx", "%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 5 0\n2 1 1 2\n");
  OK(fsspmdm_operator_from_file(&made, "hermitian.mtx"));
  check_is(made, 2, 2, (Complex[]){5, 1 - 2 * I, 1 + 2 * I, 0});
  OK(fsspmdm_operator_transpose(&made, a));
  check_is(made, K, M, (Complex[]){1 + I, 0, 0, -3 * I, 2, 4 - 2 * I});
  OK(fsspmdm_operator_adjoint(&made, a));
  check_is(made, K, M, (Complex[]){1 - I, 0, 0, 3 * I, 2, 4 + 2 * I});
  OK(fsspmdm_operator_scale(&made, a, 0, 1));
  check_is(made, M, K, (Complex[]){I - 1, 0, 2 * I, 0, 3, 2 + 4 * I});
}

static void every_call_obeys_the_options(const fsspmdm_operator *a, int order) {
  Complex b[ROOM], c[ROOM], expected[ROOM];
  const int b_step = (order ? N : K) * LD, c_step = (order ? N : M) * (LD - 1);
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.alpha = 2, options.alpha_imaginary = -1, options.beta = -3, options.beta_imaginary = 4;
  options.order = order, options.ldb = LD, options.ldc = LD - 1;
  OK(fsspmdm_create(&op, a, COMPLEX, N, &options));
  for (int call = 0; call < 4; call++) {
    fill_complex(b), fill_complex(c), memcpy(expected, c, sizeof c);
    for (int member = 0; member < (call == 3 ? 3 : 1); member++)
      for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
          Complex sum = 0, *entry = &expected[member * c_step + place(order, i, j, LD - 1)];
          for (int l = 0; l < K; l++) sum += A[i * K + l] * b[member * b_step + place(order, l, j, LD)];
          *entry = (2 - I) * sum + (4 * I - 3) * *entry;
        }
    if (call == 0) OK(FOR_COMPLEX(execute)(op, b, c));
    if (call == 1) OK(FOR_COMPLEX(execute_parallel)(op, b, c));
    if (call == 2) OK(FOR_COMPLEX(execute_strided)(op, order, N, b, LD, c, LD - 1, 0));
    if (call == 3) OK(FOR_COMPLEX(execute_batch)(op, 3, b, c, 1));
    for (int at = 0; at < ROOM; at++) CHECK(c[at] == expected[at]);
  }
  OK(fsspmdm_destroy(op));
}

static void new_values_are_complex_just_if_a_is(const fsspmdm_operator *a) {
  const Real reals[] = {5, 6, 7, 8};
  fsspmdm_operator *real_a;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.updatable = 1;
  OK(fsspmdm_create(&op, a, COMPLEX, K, &options));
  OK(FOR_COMPLEX(update_values)(op, 4, (Complex[]){I, 2 + I, 3, 0}));
  REFUSED(FOR_REAL(update_values)(op, 4, reals), INVALID_ARGUMENT, "created with a complex A");
  REFUSED(FOR_COMPLEX(update_values)(op, 3, VALUES), INVALID_ARGUMENT, "3 new values, but A stores 4");
  check_applies(op, (Complex[]){I, 0, 2 + I, 0, 3, 0});
  OK(fsspmdm_update(op, a));
  check_applies(op, A);
  OK(fsspmdm_destroy(op));

  OK(FOR_REAL(operator_from_csr)(&real_a, M, K, STARTS, COLUMNS, reals, 0));
  OK(fsspmdm_create(&op, real_a, COMPLEX, K, &options));
  OK(FOR_REAL(update_values)(op, 4, (Real[]){1, 2, 3, 4}));
  REFUSED(FOR_COMPLEX(update_values)(op, 4, VALUES), INVALID_ARGUMENT, "created with a real A");
  check_applies(op, (Complex[]){1, 0, 2, 0, 3, 4});
  OK(fsspmdm_destroy(op));
  options.beta_imaginary = 1;
  REFUSED(fsspmdm_create(&op, real_a, REAL, K, &options), INVALID_ARGUMENT, "beta is complex");
  OK(fsspmdm_operator_destroy(real_a));
}

static void bad_calls_are_refused(fsspmdm_operator *a) {
  const char *name = "A";
  Complex b[ROOM] = {0}, c[ROOM];
  fsspmdm_handle *op;
  fsspmdm_gemm *gemm;
  fsspmdm_fused *fused;
  fsspmdm_options options = fsspmdm_default_options();
  REFUSED(fsspmdm_create(&op, a, REAL, N, NULL), INVALID_ARGUMENT, "A is complex");
  REFUSED(fsspmdm_gemm_dispatch(&gemm, COMPLEX, 1, 1, 1, NULL), INVALID_ARGUMENT, "FSSPMDM_F32 or FSSPMDM_F64");
  REFUSED(fsspmdm_fused_create(&fused, "argument u 3; result w = A @ u", 1, &name, &a, REAL, 0, N, NULL), FORMAT,
          "complex");
  options.accumulate_f64 = 1;
  REFUSED(fsspmdm_create(&op, a, FSSPMDM_COMPLEX_F32, N, &options), INVALID_ARGUMENT, "accumulate_f64");
  options.alpha_imaginary = NAN;
  REFUSED(fsspmdm_create(&op, a, COMPLEX, N, &options), INVALID_ARGUMENT, "alpha_imaginary is NaN");
  OK(fsspmdm_create(&op, a, OTHER_COMPLEX, N, NULL));
  REFUSED(FOR_COMPLEX(execute)(op, b, c), WRONG_OBJECT, "but was given a complex f");
  OK(fsspmdm_destroy(op));

  OK(fsspmdm_create(&op, a, COMPLEX, N, NULL));
  REFUSED(FOR_REAL(execute)(op, (Real *)b, (Real *)c), WRONG_OBJECT, "but was given a complex f");
  REFUSED(FOR_COMPLEX(execute)(op, NULL, c), INVALID_ARGUMENT, "B is NULL");
  // A complex number needs only its parts' alignment, so two arrays can share half an entry.
  REFUSED(FOR_COMPLEX(execute)(op, b, (Complex *)((Real *)b + 2 * K * N - 1)), OVERLAP, "overlaps B");
  OK(FOR_COMPLEX(execute)(op, b, (Complex *)((Real *)b + 2 * K * N + 1)));
  OK(fsspmdm_destroy(op));
}

int main(void) {
  fsspmdm_operator *a;
  OK(FOR_COMPLEX(operator_from_dense)(&a, M, K, FSSPMDM_ROW_MAJOR, A, 0));
  every_source_gives_its_operator(a);
  every_call_obeys_the_options(a, FSSPMDM_ROW_MAJOR);
  every_call_obeys_the_options(a, FSSPMDM_COLUMN_MAJOR);
  new_values_are_complex_just_if_a_is(a);
  bad_calls_are_refused(a);
  return fsspmdm_operator_destroy(a);
}
