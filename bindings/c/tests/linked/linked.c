// Kernels from `fsspmdm emit`, where no code can be generated: with FSSPMDM_TARGET=portable, or else because the
// program has told Linux to refuse executable memory.
#include <sys/prctl.h>

#include "../check.h"

const void *product_linked(void), *small_linked(void);

static const double A_BY_COLUMN[] = {1, 0, 0, -3, 2, 4}, B[] = {1, 2, 3, 4, 5, 6};

static const void *no_kernel(void) { return NULL; }

static int64_t statistic(int which) {
  int64_t count;
  OK(fsspmdm_statistic(which, &count));
  return count;
}

static void check_product(const fsspmdm_operator *a, double alpha, const char *kind) {
  double c[4];
  const char *plan;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.alpha = alpha;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, 2, &options));
  OK(fsspmdm_plan(op, &plan));
  CHECK(strstr(plan, kind) == plan);
  OK(fsspmdm_execute_f64(op, B, c));
  CHECK(c[0] == alpha * 11 && c[1] == alpha * 14 && c[2] == alpha * 11 && c[3] == alpha * 12);
  OK(fsspmdm_destroy(op));
}

int main(void) {
  double c[4];
  fsspmdm_operator *a;
  fsspmdm_gemm *gemm;
  fsspmdm_gemm_options options = fsspmdm_default_gemm_options();
#ifdef REFUSE_EXECUTABLE_MEMORY
  enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };  // Older headers lack these.
  if (prctl(SET_MDWE, (unsigned long)REFUSE_EXEC_GAIN, 0UL, 0UL, 0UL) != 0) {
    fputs("skipped: PR_SET_MDWE came with Linux 6.3\n", stderr);
    return 0;
  }
#endif
  OK(fsspmdm_operator_from_file(&a, "tests/linked/a.mtx"));
  check_product(a, 1, "portable");
  OK(fsspmdm_link(product_linked));
  OK(fsspmdm_link(product_linked));
  OK(fsspmdm_shutdown());
  check_product(a, 1, "linked");
  check_product(a, 2, "portable");

  OK(fsspmdm_link(small_linked));
  options.order = FSSPMDM_COLUMN_MAJOR;
  for (int round = 0; round < 2; round++) {
    OK(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, 2, 2, 3, &options));
    OK(fsspmdm_gemm_execute_f64(gemm, A_BY_COLUMN, B, c));
    CHECK(c[0] == 7 && c[1] == 6 && c[2] == 16 && c[3] == 9);
    OK(fsspmdm_gemm_destroy(gemm));
  }
  CHECK(statistic(FSSPMDM_REQUESTS) == 5 && statistic(FSSPMDM_LINKED) == 2 && statistic(FSSPMDM_COMPILATIONS) == 2);
  CHECK(statistic(FSSPMDM_HITS) == 1 && statistic(FSSPMDM_CODE_BYTES) == 0);

  REFUSED(fsspmdm_link(NULL), INVALID_ARGUMENT, "kernel is NULL");
  REFUSED(fsspmdm_link(no_kernel), NOT_REGISTERED, "null");
  REFUSED(fsspmdm_statistic(5, &(int64_t){0}), INVALID_ARGUMENT, "the statistic is 5");
  REFUSED(fsspmdm_statistic(FSSPMDM_HITS, NULL), INVALID_ARGUMENT, "count is NULL");
  return fsspmdm_operator_destroy(a);
}
