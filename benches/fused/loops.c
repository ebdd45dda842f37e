// The kernels of kernels.py as a careful user would write them in C. The compiler vectorises each over the columns.
#include <math.h>
#include <stddef.h>

#define EACH_COLUMN _Pragma("omp simd") for (ptrdiff_t i = 0; i < n; i++)
#define UNROLLED _Pragma("GCC unroll 64") for

static inline float clamp(float x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

void colour(ptrdiff_t n, const float *restrict rgb, float *restrict out, const float *to, const float *back) {
  EACH_COLUMN {
    float y[3];
    UNROLLED(int r = 0; r < 3; r++) y[r] = to[3 * r] * rgb[i] + to[3 * r + 1] * rgb[n + i] + to[3 * r + 2] * rgb[2 * n + i];
    y[0] = sqrtf(y[0]), y[1] *= 1.25f, y[2] *= 1.25f;
    UNROLLED(int r = 0; r < 3; r++) out[r * n + i] = clamp(back[3 * r] * y[0] + back[3 * r + 1] * y[1] + back[3 * r + 2] * y[2]);
  }
}

typedef float Row __attribute__((vector_size(32), aligned(4)));

// Each tile is contiguous, so here a vector is one of its rows.
static inline void on_both_sides(const float *a, const Row *transposed, const float *x, Row *y) {
  Row half[8] = {0};
  UNROLLED(int r = 0; r < 8; r++) UNROLLED(int k = 0; k < 8; k++) half[r] += x[8 * r + k] * transposed[k];
  UNROLLED(int r = 0; r < 8; r++) {
    Row sum = {0};
    UNROLLED(int k = 0; k < 8; k++) sum += a[8 * r + k] * half[k];
    y[r] = sum;
  }
}

void denoise(ptrdiff_t n, const float *restrict tiles, float *restrict out, const float *dct, const float *inverse) {
  for (ptrdiff_t i = 0; i < n; i++) {
    Row rows[8];
    float *spectrum = (float *)rows;
    on_both_sides(dct, (const Row *)inverse, tiles + 64 * i, rows);
    for (int k = 0; k < 64; k++) spectrum[k] = fabsf(spectrum[k]) > 1e-4f ? spectrum[k] : 0;
    on_both_sides(inverse, (const Row *)dct, spectrum, (Row *)(out + 64 * i));
  }
}

// Each reaction turns two species into a third.
void kinetics(ptrdiff_t n, const double *restrict x, double *restrict out, const double *rates) {
  enum { SPECIES = 20, REACTIONS = 40 };
  EACH_COLUMN {
    double change[SPECIES];
    UNROLLED(int s = 0; s < SPECIES; s++) change[s] = 0;
    UNROLLED(int r = 0; r < REACTIONS; r++) {
      int a = r % SPECIES, b = (3 * r + 1 + r / SPECIES) % SPECIES;
      double flow = rates[r] * x[a * n + i] * x[b * n + i];
      change[a] -= flow, change[b] -= flow, change[(7 * r + 2) % SPECIES] += flow;
    }
    UNROLLED(int s = 0; s < SPECIES; s++) out[s * n + i] = x[s * n + i] + 0.01 * change[s];
  }
}

void particles(ptrdiff_t n, const double *restrict state, const double *restrict fields, double *restrict out) {
  EACH_COLUMN {
    double u[3], t[3], v[3], w[3], uu = 1, tt = 1, ww = 1;
    UNROLLED(int d = 0; d < 3; d++) u[d] = state[(3 + d) * n + i] + 0.05 * fields[d * n + i], uu += u[d] * u[d];
    double turn = 0.05 / sqrt(uu);
    UNROLLED(int d = 0; d < 3; d++) t[d] = turn * fields[(3 + d) * n + i], tt += t[d] * t[d];
    UNROLLED(int d = 0; d < 3; d++) v[d] = u[d] + u[(d + 1) % 3] * t[(d + 2) % 3] - u[(d + 2) % 3] * t[(d + 1) % 3];
    UNROLLED(int d = 0; d < 3; d++) {
      w[d] = u[d] + 2 / tt * (v[(d + 1) % 3] * t[(d + 2) % 3] - v[(d + 2) % 3] * t[(d + 1) % 3]) + 0.05 * fields[d * n + i];
      ww += w[d] * w[d];
    }
    double step = 0.1 / sqrt(ww);
    UNROLLED(int d = 0; d < 3; d++) out[d * n + i] = state[d * n + i] + step * w[d], out[(3 + d) * n + i] = w[d];
  }
}

// Eight options at a time, so that the tree's levels stay in the first-level cache.
void options(ptrdiff_t n, const double *restrict terms, double *restrict out, const double *growth) {
  enum { STEPS = 32, AT_ONCE = 8 };
  for (ptrdiff_t first = 0; first < n; first += AT_ONCE) {
    const double *spot = terms + first, *strike = terms + n + first;
    double value[STEPS + 2][AT_ONCE] = {0};
    for (int step = STEPS; step >= 0; step--)
      for (int node = 0; node <= step; node++) {
#pragma omp simd
        for (int i = 0; i < AT_ONCE; i++) {
          double now = strike[i] - spot[i] * growth[STEPS - step + 2 * node];
          double later = 0.49 * value[node][i] + 0.5 * value[node + 1][i];
          value[node][i] = now > later ? now : later;
        }
      }
    for (int i = 0; i < AT_ONCE; i++) out[first + i] = value[0][i];
  }
}
