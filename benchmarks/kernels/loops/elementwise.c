#include "common.h"

void vector_add(const float* a, const float* b, float* c, int n) {
  PARALLEL() for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

void grid_stride(int n, const float* a, const float* b, float* c) {
  PARALLEL() for (int i = 0; i < n; i++) c[i] = a[i] * b[i];
}

void saxpy(int n, float a, const float* x, float* y) {
  PARALLEL() for (int i = 0; i < n; i++) y[i] += a * x[i];
}

void daxpy_grid_stride(size_t n, double a, const double* x, double* y) {
  PARALLEL() for (size_t i = 0; i < n; i++) y[i] += a * x[i];
}

void relu_float4(const float* in, float* out, int n) {
  PARALLEL() for (int i = 0; i < n; i++) out[i] = in[i] > 0 ? in[i] : 0;
}

void gelu(float* x, int n) {
  PARALLEL() for (int i = 0; i < n; i++)
    x[i] = 0.5f * x[i] * (1 + tanhf(0.79788456f * (x[i] + 0.044715f * x[i] * x[i] * x[i])));
}

void float32_math(const float* x, float* y, int n) {
  PARALLEL() for (int i = 0; i < n; i++) y[i] = expf(-x[i]) * cosf(x[i]) + logf(2 + x[i]);
}

void float64_math(const double* x, double* y, int n) {
  PARALLEL() for (int i = 0; i < n; i++) y[i] = exp(-x[i]) * cos(x[i]) + log(2 + x[i]);
}

void reverse_in_place(int* data, int n) {
  PARALLEL() for (int i = 0; i < n / 2; i++) {
    int kept = data[i];
    data[i] = data[n - 1 - i];
    data[n - 1 - i] = kept;
  }
}

static float normal_cdf(float d) { return 0.5f * erfcf(-d * 0.70710678f); }

void black_scholes(float* call, float* put, const float* spot, const float* strike,
                   const float* years, float rate, float vol, int n) {
  PARALLEL() for (int i = 0; i < n; i++) {
    float S = spot[i], T = years[i], spread = vol * sqrtf(T);
    float d1 = (logf(S / strike[i]) + (rate + 0.5f * vol * vol) * T) / spread, d2 = d1 - spread;
    float discounted = strike[i] * expf(-rate * T);
    call[i] = S * normal_cdf(d1) - discounted * normal_cdf(d2);
    put[i] = discounted * normal_cdf(-d2) - S * normal_cdf(-d1);
  }
}

static uint32_t next(uint32_t* state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  return *state ^= *state << 5;
}

void monte_carlo_pi(uint64_t* hits, int darts, int generators) {
  uint64_t inside = 0;
  PARALLEL(reduction(+ : inside)) for (int i = 0; i < generators; i++) {
    uint32_t state = i * 2654435761u | 1;
    for (int k = 0; k < darts; k++) {
      uint64_t x = next(&state) >> 16;
      uint64_t y = next(&state) >> 16;
      inside += x * x + y * y < (1ull << 32);
    }
  }
  *hits = inside;
}

void n_body(const float (*bodies)[4], float (*out)[3], int n) {
  PARALLEL() for (int i = 0; i < n; i++) {
    float a[3] = {0};
    for (int j = 0; j < n; j++) {
      float r[3];
      for (int k = 0; k < 3; k++) r[k] = bodies[j][k] - bodies[i][k];
      float inverse = 1 / sqrtf(r[0] * r[0] + r[1] * r[1] + r[2] * r[2] + 0.01f);
      for (int k = 0; k < 3; k++) a[k] += r[k] * (bodies[j][3] * inverse * inverse * inverse);
    }
    memcpy(out[i], a, sizeof a);
  }
}

void local_array(int n, const int* digits, int* counts) {
  PARALLEL() for (int i = 0; i < n; i++) {
    int seen[10] = {0}, best = 0;
    for (int k = 0; k < 32; k++) seen[digits[k * n + i]]++;
    for (int digit = 0; digit < 10; digit++) best = max(best, seen[digit]);
    counts[i] = best;
  }
}

void divergent_loop(const int* x, const int* y, int* divisors, int n) {
  PARALLEL() for (int i = 0; i < n; i++) {
    int a = x[i], b = y[i];
    while (b != 0) {
      int rest = a % b;
      a = b;
      b = rest;
    }
    divisors[i] = a;
  }
}
