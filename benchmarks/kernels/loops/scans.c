#include "common.h"

void section_scans(const int* x, int* y, int n, int section) {
  PARALLEL() for (int begin = 0; begin < n; begin += section) {
    int sum = 0;
    for (int i = begin; i < min(begin + section, n); i++) y[i] = sum += x[i];
  }
}

void tree_scan(const float* x, float* y, int n) {
  PARALLEL() for (int begin = 0; begin < n; begin += 256) {
    float sum = 0;
    for (int i = begin; i < begin + 256; i++) y[i] = sum += x[i];
  }
}

void scan_blelloch(int* x, int* totals, int n, int section) {
  PARALLEL() for (int begin = 0; begin < n; begin += section) {
    int sum = 0;
    for (int i = begin; i < min(begin + section, n); i++) {
      int value = x[i];
      x[i] = sum;
      sum += value;
    }
    totals[begin / section] = sum;
  }
}

// The sum of what the threads before this one give. All must call it.
static int before(int mine, int* of_each) {
  int sum = 0;
  of_each[omp_get_thread_num()] = mine;
#pragma omp barrier
  for (int t = 0; t < omp_get_thread_num(); t++) sum += of_each[t];
  return sum;
}

void scan_look_back(const int* x, int* y, void* tiles, void* ticket, int n) {
  int sums[omp_get_max_threads()];
#pragma omp parallel
  {
    int t = omp_get_thread_num(), begin = share(n, t), end = share(n, t + 1), sum = 0;
    for (int i = begin; i < end; i++) sum += x[i];
    sum = before(sum, sums);
    for (int i = begin; i < end; i++) y[i] = sum += x[i];
  }
}

void compact(const int* x, int* out, int* count, int n) {
  int counts[omp_get_max_threads()];
#pragma omp parallel
  {
    int t = omp_get_thread_num(), begin = share(n, t), end = share(n, t + 1), kept = 0;
    for (int i = begin; i < end; i++) kept += x[i] > 0;
    kept = before(kept, counts);
    for (int i = begin; i < end; i++)
      if (x[i] > 0) out[kept++] = x[i];
    if (t == omp_get_num_threads() - 1) *count = kept;
  }
}
