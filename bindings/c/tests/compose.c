// Operators from entries and from other operators, and products from the right.
#include <math.h>

#include "check.h"

enum { MOST = 6 };

// Checks that the operator is this real matrix, and destroys it.
static void check_is(fsspmdm_operator *a, int m, int k, const double *expected) {
  double identity[MOST * MOST] = {0}, c[MOST * MOST];
  int64_t rows, columns;
  fsspmdm_handle *op;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, k, NULL));
  OK(fsspmdm_shape(op, &rows, &columns));
  CHECK(rows == m && columns == k);
  for (int row = 0; row < k; row++) identity[row * k + row] = 1;
  OK(fsspmdm_execute_f64(op, identity, c));
  for (int at = 0; at < m * k; at++) CHECK(c[at] == expected[at]);
  OK(fsspmdm_destroy(op));
  OK(fsspmdm_operator_destroy(a));
}

// a is [1 2; 0 3], and row is [1 -1].
static void compositions_are_right(fsspmdm_operator *a, fsspmdm_operator *row) {
  fsspmdm_operator *made, *identity, *transpose;
  int64_t entries;
  OK(fsspmdm_operator_identity(&identity, 2));
  OK(fsspmdm_operator_transpose(&transpose, a));
  OK(fsspmdm_operator_scale(&made, a, -2, 0));
  check_is(made, 2, 2, (double[]){-2, -4, 0, -6});
  OK(fsspmdm_operator_product(&made, 3, (fsspmdm_operator *[]){a, transpose, a}));
  OK(fsspmdm_operator_entries(made, &entries));
  CHECK(entries == 3 * 3);
  REFUSED(fsspmdm_operator_save(made, "chain.mtx"), IO, "factor by factor");
  check_is(made, 2, 2, (double[]){5, 28, 6, 39});
  OK(fsspmdm_operator_product(&made, 2, (fsspmdm_operator *[]){a, transpose}));
  check_is(made, 2, 2, (double[]){5, 6, 6, 9});
  check_is(transpose, 2, 2, (double[]){1, 0, 2, 3});
  OK(fsspmdm_operator_kron(&made, 2, (fsspmdm_operator *[]){row, a}));
  check_is(made, 2, 4, (double[]){1, 2, -1, -2, 0, 3, 0, -3});
  OK(fsspmdm_operator_sum(&made, 3, (fsspmdm_operator *[]){a, identity, a}));
  check_is(made, 2, 2, (double[]){3, 4, 0, 7});
  OK(fsspmdm_operator_vstack(&made, 2, (fsspmdm_operator *[]){row, a}));
  check_is(made, 3, 2, (double[]){1, -1, 1, 2, 0, 3});
  OK(fsspmdm_operator_hstack(&made, 2, (fsspmdm_operator *[]){a, identity}));
  check_is(made, 2, 4, (double[]){1, 2, 1, 0, 0, 3, 0, 1});
  OK(fsspmdm_operator_block_diagonal(&made, 2, (fsspmdm_operator *[]){row, a}));
  check_is(made, 3, 4, (double[]){1, -1, 0, 0, 0, 0, 1, 2, 0, 0, 0, 3});
  check_is(identity, 2, 2, (double[]){1, 0, 0, 1});
}

static void bad_operators_are_refused(fsspmdm_operator *a, fsspmdm_operator *row) {
  const int32_t zero = 0, two = 2;
  const double one = 1;
  fsspmdm_operator *made = a, *unfit[] = {a, row}, *with_null[] = {a, NULL};
  REFUSED(fsspmdm_operator_product(&made, 2, unfit), INVALID_ARGUMENT, "a factor of the product is 1");
  CHECK(made == NULL);
  REFUSED(fsspmdm_operator_sum(&made, 2, unfit), INVALID_ARGUMENT, "stack or sum");
  REFUSED(fsspmdm_operator_kron(&made, 0, NULL), INVALID_ARGUMENT, "at least one");
  REFUSED(fsspmdm_operator_kron(&made, -1, unfit), INVALID_ARGUMENT, "count is -1");
  REFUSED(fsspmdm_operator_vstack(&made, 2, NULL), INVALID_ARGUMENT, "operators is NULL");
  REFUSED(fsspmdm_operator_hstack(&made, 2, with_null), WRONG_OBJECT, "given NULL");
  REFUSED(fsspmdm_operator_adjoint(&made, NULL), WRONG_OBJECT, "given NULL");
  REFUSED(fsspmdm_operator_transpose(NULL, a), INVALID_ARGUMENT, "result is NULL");
  REFUSED(fsspmdm_operator_scale(&made, a, 1, NAN), INVALID_ARGUMENT, "finite");
  REFUSED(fsspmdm_operator_identity(&made, INT64_MAX), TOO_LARGE, "limit");
  REFUSED(fsspmdm_operator_from_coo_f64(&made, 2, 3, 1, &two, &two, &one, 0), INVALID_ARGUMENT, "rows holds 2");
  REFUSED(fsspmdm_operator_from_coo_f64(&made, 2, 3, 1, &two, &zero, &one, 1), INVALID_ARGUMENT, "columns holds 0");
  REFUSED(fsspmdm_operator_from_coo_f64(&made, 2, 3, INT64_MAX, &zero, &zero, &one, 0), TOO_LARGE, "limit");
}

// C = B A, for a row-major B with 3 rows.
static void multiplies_from_the_right(const fsspmdm_operator *a) {
  const double b[] = {1, 2, 3, 4, 5, 6}, expected[] = {1, 8, 3, 18, 5, 28};
  double c[6];
  fsspmdm_operator *transpose;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.order = FSSPMDM_COLUMN_MAJOR;
  OK(fsspmdm_operator_transpose(&transpose, a));
  OK(fsspmdm_create(&op, transpose, FSSPMDM_F64, 3, &options));
  OK(fsspmdm_execute_f64(op, b, c));
  for (int at = 0; at < 6; at++) CHECK(c[at] == expected[at]);
  OK(fsspmdm_destroy(op));
  OK(fsspmdm_operator_destroy(transpose));
}

int main(void) {
  const int32_t rows[] = {2, 1, 1, 2}, columns[] = {2, 2, 1, 2};
  fsspmdm_operator *a, *row;
  OK(fsspmdm_operator_from_coo_f64(&a, 2, 2, 4, rows, columns, (double[]){1, 2, 1, 2}, 1));
  OK(fsspmdm_operator_from_dense_f64(&row, 1, 2, FSSPMDM_ROW_MAJOR, (double[]){1, -1}, 0));
  compositions_are_right(a, row);
  bad_operators_are_refused(a, row);
  multiplies_from_the_right(a);
  check_is(a, 2, 2, (double[]){1, 2, 0, 3});
  return fsspmdm_operator_destroy(row);
}
