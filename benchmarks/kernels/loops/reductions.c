#include "common.h"

static int sum_of(const int* x, int begin, int end) {
  int sum = 0;
  for (int i = begin; i < end; i++) sum += x[i];
  return sum;
}

void section_sums(const int* x, int* sums, int n, int section) {
  PARALLEL() for (int i = 0; i < n; i += section)
    sums[i / section] = sum_of(x, i, min(i + section, n));
}

void reduce_7_cascading(const int* x, int* sums, int n, int section, int count) {
  PARALLEL() for (int k = 0; k < count; k++) {
    int sum = 0;
    for (int i = k * section; i < n; i += count * section) sum += sum_of(x, i, min(i + section, n));
    sums[k] = sum;
  }
}

void tree_sum(int n, const float* x, float* sums, int section) {
  PARALLEL() for (int begin = 0; begin < n; begin += section) {
    float sum = 0;
    for (int i = begin; i < min(begin + section, n); i++) sum += x[i];
    sums[begin / section] = sum;
  }
}

void row_sums(int n, const float* x, float* sums, int rows) { tree_sum(rows * n, x, sums, n); }

void total(const int* x, int* out, int n) {
  int sum = 0;
  PARALLEL(reduction(+ : sum)) for (int i = 0; i < n; i++) sum += x[i];
  *out = sum;
}

void reduce_threadfence(const int* x, int* unused, int* out, int n) { total(x, out, n); }

void dot_product(const float* a, const float* b, float* out, int n) {
  float sum = 0;
  PARALLEL(reduction(+ : sum)) for (int i = 0; i < n; i++) sum += a[i] * b[i];
  *out = sum;
}

void maximum_cas(const float* x, float* out, int n) {
  float top = *out;
  PARALLEL(reduction(max : top)) for (int i = 0; i < n; i++) top = x[i] > top ? x[i] : top;
  *out = top;
}

void histogram(const uint8_t* x, int n, unsigned* bins) {
  PARALLEL(reduction(+ : bins[:256])) for (int i = 0; i < n; i++) bins[x[i]]++;
}

void long_histogram(const uint8_t* x, int64_t n, unsigned* bins) { histogram(x, n, bins); }

void shared_histogram(int n, const int* x, int* bins) {
  PARALLEL(reduction(+ : bins[:256])) for (int i = 0; i < n; i++) bins[x[i]]++;
}
