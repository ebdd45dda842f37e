#include "check.h"

enum { M = 3, N = 4, K = 5, LD = 6, STEP = 40, COUNT = 3, ROOM = COUNT * STEP };

static void add_product(const fsspmdm_gemm_options *o, const double *a, const double *b, double beta, double *c) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int l = 0; l < K; l++)
        sum += a[place(o->order ^ o->transpose_a, i, l, LD)] * b[place(o->order ^ o->transpose_b, l, j, LD + 1)];
      c[place(o->order, i, j, LD + 2)] = o->alpha * sum + beta * c[place(o->order, i, j, LD + 2)];
    }
}

static void every_call_obeys_the_options(int variant) {
  double a[ROOM], b[ROOM], c[ROOM], expected[ROOM];
  fsspmdm_gemm *gemm;
  fsspmdm_gemm_options o = fsspmdm_default_gemm_options();
  o.alpha = 2, o.beta = 3, o.lda = LD, o.ldb = LD + 1, o.ldc = LD + 2;
  o.order = variant & 1, o.transpose_a = variant >> 1 & 1, o.transpose_b = variant >> 2;
  OK(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F64, M, N, K, &o));
  fill(a, ROOM), fill(b, ROOM), fill(c, ROOM), memcpy(expected, c, sizeof c);

  OK(fsspmdm_gemm_execute_f64(gemm, a, b, c));
  add_product(&o, a, b, 3, expected);
  OK(fsspmdm_gemm_execute_batch_f64(gemm, COUNT, a, 0, b, STEP, c, STEP));
  for (int i = 0; i < COUNT; i++) add_product(&o, a, b + i * STEP, 3, expected + i * STEP);
  OK(fsspmdm_gemm_execute_reduce_f64(gemm, COUNT, a, STEP, b, 1, c));
  for (int i = 0; i < COUNT; i++) add_product(&o, a + i * STEP, b + i, i ? 1 : 3, expected);
  for (int at = 0; at < ROOM; at++) CHECK(c[at] == expected[at]);
  OK(fsspmdm_gemm_destroy(gemm));
}

static void interleaved_matrices_are_taken_and_bad_calls_refused(void) {
  float x[] = {2, 3, 0, 4, 5, 0};
  fsspmdm_gemm *gemm;
  REFUSED(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F32, 1, 1, -1, NULL), INVALID_ARGUMENT, "k is -1");
  OK(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F32, 1, 1, 1, NULL));
  OK(fsspmdm_gemm_execute_batch_f32(gemm, 2, x, 3, x + 1, 3, x + 2, 3));
  REFUSED(fsspmdm_gemm_execute_f32(gemm, x, x + 1, x), OVERLAP, "overlaps A");
  REFUSED(fsspmdm_gemm_execute_f32(gemm, x, NULL, x + 2), INVALID_ARGUMENT, "B is NULL");
  REFUSED(fsspmdm_gemm_execute_f64(gemm, NULL, NULL, NULL), WRONG_OBJECT, "given an f32 GEMM kernel");
  REFUSED(fsspmdm_gemm_execute_batch_f32(gemm, 2, x, -1, x, 0, x + 2, 0), INVALID_ARGUMENT, "step_a is -1");
  REFUSED(fsspmdm_gemm_execute_reduce_f32(gemm, 2, x, 3, x + 1, 3, x + 4), OVERLAP, "overlaps B");
  CHECK(x[2] == 6 && x[4] == 5 && x[5] == 20);
  OK(fsspmdm_gemm_execute_reduce_f32(gemm, 2, x, 3, x + 1, 3, x + 2));
  CHECK(x[2] == 26);
  OK(fsspmdm_gemm_destroy(gemm));
}

static void f32_can_accumulate_in_f64(void) {
  const float a[] = {1e8f, 1, -1e8f}, b[] = {1, 1, 1};
  float c;
  fsspmdm_gemm *gemm;
  fsspmdm_gemm_options options = fsspmdm_default_gemm_options();
  options.accumulate_f64 = 1;
  OK(fsspmdm_gemm_dispatch(&gemm, FSSPMDM_F32, 1, 1, 3, &options));
  OK(fsspmdm_gemm_execute_f32(gemm, a, b, &c));
  CHECK(c == 1);
  OK(fsspmdm_gemm_destroy(gemm));
}

static void the_registry_keeps_copies(void) {
  int key[] = {1, 0, 2}, value = 7, found = 0;
  OK(fsspmdm_register(key, sizeof key, &value, sizeof value));
  value = 8;
  REFUSED(fsspmdm_register(key, sizeof key, &value, sizeof value), NOT_REGISTERED, "already");
  REFUSED(fsspmdm_register(NULL, 1, &value, sizeof value), INVALID_ARGUMENT, "key is NULL");
  REFUSED(fsspmdm_lookup(key, sizeof key - 1, &found, sizeof found), NOT_FOUND, "key");
  REFUSED(fsspmdm_lookup(key, sizeof key, &found, 1), INVALID_ARGUMENT, "bytes, not 1");
  OK(fsspmdm_lookup(key, sizeof key, &found, sizeof found));
  CHECK(found == 7);
  OK(fsspmdm_release(key, sizeof key));
  REFUSED(fsspmdm_release(key, sizeof key), NOT_FOUND, "key");
  OK(fsspmdm_register(key, sizeof key, NULL, 0));
  OK(fsspmdm_lookup(key, sizeof key, NULL, 0));
  OK(fsspmdm_shutdown());
  REFUSED(fsspmdm_lookup(key, sizeof key, NULL, 0), NOT_FOUND, "key");
}

int main(void) {
  for (int variant = 0; variant < 8; variant++) every_call_obeys_the_options(variant);
  interleaved_matrices_are_taken_and_bad_calls_refused();
  f32_can_accumulate_in_f64();
  the_registry_keeps_copies();
  return 0;
}
