// Targets, plans, wisdom as text, sums in f64, new values, and the version.
#include "check.h"

#if FSSPMDM_VERSION < 100
#error "the preprocessor cannot compare the version"
#endif

enum { N = 40 };
static fsspmdm_operator *a;  // [1 1 -1]

static void versions_agree(void) {
  int major, minor, patch;
  CHECK(sscanf(fsspmdm_version(), "%d.%d.%d", &major, &minor, &patch) == 3);
  CHECK(major == FSSPMDM_VERSION_MAJOR && minor == FSSPMDM_VERSION_MINOR && patch == FSSPMDM_VERSION_PATCH);
  CHECK(FSSPMDM_VERSION == major * 10000 + minor * 100 + patch);
}

static void a_plan_and_a_target_can_be_passed_on(void) {
  const char *plan, *target, *report;
  fsspmdm_handle *first, *second;
  fsspmdm_options options = fsspmdm_default_options();
  OK(fsspmdm_create(&first, a, FSSPMDM_F64, N, NULL));
  OK(fsspmdm_plan(first, &options.plan));
  OK(fsspmdm_target(first, &options.target));
  OK(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options));
  OK(fsspmdm_plan(second, &plan));
  OK(fsspmdm_report(second, &report));
  CHECK(!strcmp(plan, options.plan) && strstr(report, "asked for"));
  OK(fsspmdm_destroy(second));

  if (strcmp(options.target, "portable")) {
    options.plan = NULL, options.only = "looped", options.only_nr = 2;
    OK(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options));
    OK(fsspmdm_plan(second, &plan));
    CHECK(strstr(plan, "looped") == plan && strstr(plan, "nr=2"));
    OK(fsspmdm_destroy(second));
  }
  options = fsspmdm_default_options(), options.target = "portable";
  OK(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options));
  OK(fsspmdm_target(second, &target));
  CHECK(!strcmp(target, "portable"));
  OK(fsspmdm_destroy(second));

  OK(fsspmdm_target(first, &target));
  options.target = strcmp(target, "neon") ? "neon" : "avx2";
  REFUSED(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options), UNSUPPORTED, options.target);
  options.target = "sse";
  REFUSED(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options), INVALID_ARGUMENT, "portable, avx2");
  options.target = NULL, options.plan = "sparse nc=many";
  REFUSED(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options), INVALID_ARGUMENT, "not a whole number");
  options.plan = NULL, options.only_nr = 2;
  REFUSED(fsspmdm_create(&second, a, FSSPMDM_F64, N, &options), INVALID_ARGUMENT, "only is not");
  REFUSED(fsspmdm_plan(first, NULL), INVALID_ARGUMENT, "text is NULL");
  REFUSED(fsspmdm_target(NULL, &target), WRONG_OBJECT, "given NULL");
  OK(fsspmdm_destroy(first));
}

static void other_kernels_take_a_target(void) {
  const char *text;
  int64_t before, after;
  fsspmdm_fused *fused;
  fsspmdm_gemm *gemm;
  fsspmdm_fused_options options = fsspmdm_default_fused_options();
  fsspmdm_gemm_options gemm_options = fsspmdm_default_gemm_options();
  options.target = gemm_options.target = "portable", options.plan = "portable nc=48";
  OK(fsspmdm_statistic(FSSPMDM_CODE_BYTES, &before));
  OK(fsspmdm_fused_create(&fused, "argument q 2; update q = -q", 0, NULL, NULL, FSSPMDM_F64, 0, N, &options));
  OK(fsspmdm_fused_target(fused, &text));
  CHECK(!strcmp(text, "portable"));
  OK(fsspmdm_fused_plan(fused, &text));
  CHECK(strstr(text, "nc=48") != NULL);
  OK(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, 4, 4, 4, &gemm_options));
  OK(fsspmdm_statistic(FSSPMDM_CODE_BYTES, &after));
  CHECK(after == before);
  OK(fsspmdm_fused_destroy(fused));
  OK(fsspmdm_gemm_destroy(gemm));
  gemm_options.target = "sse";
  REFUSED(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, 4, 4, 4, &gemm_options), INVALID_ARGUMENT, "sse");
}

static void wisdom_travels_as_text(void) {
  size_t size;
  char *text;
  const char *report;
  fsspmdm_wisdom *sent, *received;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  OK(fsspmdm_wisdom_create(&sent));
  options.wisdom = sent;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, N, &options));
  OK(fsspmdm_destroy(op));
  OK(fsspmdm_wisdom_to_text(sent, NULL, 0, &size));
  text = calloc(size, 1);
  REFUSED(fsspmdm_wisdom_to_text(sent, text, size - 1, &size), INVALID_ARGUMENT, "the capacity is");
  REFUSED(fsspmdm_wisdom_to_text(sent, NULL, size, &size), INVALID_ARGUMENT, "text is NULL");
  CHECK(text[0] == 0);
  OK(fsspmdm_wisdom_to_text(sent, text, size, &size));
  CHECK(strlen(text) + 1 == size);

  REFUSED(fsspmdm_wisdom_from_text(&received, "no wisdom"), FORMAT, "the text");
  OK(fsspmdm_wisdom_from_text(&received, text));
  options.wisdom = received;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, N, &options));
  OK(fsspmdm_report(op, &report));
  CHECK(strstr(report, "wisdom") != NULL);
  free(text);
  OK(fsspmdm_destroy(op));
  OK(fsspmdm_wisdom_destroy(sent));
  OK(fsspmdm_wisdom_destroy(received));
}

static void sums_in_f64_keep_what_f32_loses(void) {
  const float b[] = {1e9f, 1, 1e9f};
  float c;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  options.plain_summation = 1;
  for (options.accumulate_f64 = 0; options.accumulate_f64 < 2; options.accumulate_f64++) {
    OK(fsspmdm_create(&op, a, FSSPMDM_F32, 1, &options));
    OK(fsspmdm_execute_f32(op, b, &c));
    CHECK(c == options.accumulate_f64);
    OK(fsspmdm_destroy(op));
  }
}

static void values_come_from_an_array(void) {
  const double b[] = {1, 10, 100}, values[] = {3, 0, 5};
  double c;
  fsspmdm_handle *op;
  fsspmdm_options options = fsspmdm_default_options();
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, 1, &options));
  REFUSED(fsspmdm_update_values_f64(op, 3, values), INVALID_ARGUMENT, "updatable");
  OK(fsspmdm_destroy(op));
  options.updatable = 1;
  OK(fsspmdm_create(&op, a, FSSPMDM_F64, 1, &options));
  OK(fsspmdm_update_values_f64(op, 3, values));
  REFUSED(fsspmdm_update_values_f64(op, 4, values), INVALID_ARGUMENT, "A stores 3");
  REFUSED(fsspmdm_update_values_f64(op, 3, NULL), INVALID_ARGUMENT, "values is NULL");
  REFUSED(fsspmdm_update_values_f32(op, 3, (float[]){1, 2, 3}), WRONG_OBJECT, "given an f64 handle");
  OK(fsspmdm_execute_f64(op, b, &c));
  CHECK(c == 503);
  OK(fsspmdm_destroy(op));
}

int main(void) {
  OK(fsspmdm_operator_from_dense_f64(&a, 1, 3, FSSPMDM_ROW_MAJOR, (double[]){1, 1, -1}, 0));
  versions_agree();
  a_plan_and_a_target_can_be_passed_on();
  other_kernels_take_a_target();
  wisdom_travels_as_text();
  sums_in_f64_keep_what_f32_loses();
  values_come_from_an_array();
  return fsspmdm_operator_destroy(a);
}
