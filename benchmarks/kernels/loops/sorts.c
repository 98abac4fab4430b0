#include "common.h"

#define COMPARISON(name, Type)                     \
  static int name(const void* a, const void* b) {  \
    Type x = *(const Type*)a, y = *(const Type*)b; \
    return (x > y) - (x < y);                      \
  }

COMPARISON(by_int, int)
COMPARISON(by_unsigned, unsigned)
COMPARISON(by_float, float)

void bitonic_shared(float* keys, int n, int section) {
  PARALLEL() for (int i = 0; i < n; i += section)
    qsort(keys + i, min(section, n - i), sizeof *keys, by_float);
}

void radix_sort(unsigned* keys, int n, int section) {
  PARALLEL() for (int i = 0; i < n; i += section)
    qsort(keys + i, min(section, n - i), sizeof *keys, by_unsigned);
}

void odd_even_sort(int* keys, int n) { qsort(keys, n, sizeof *keys, by_int); }

void bitonic_global(int* keys, int n, int flip) {
  PARALLEL() for (int i = 0; i < n; i++) {
    int j = i ^ flip;
    if (j <= i || j >= n) continue;
    int a = keys[i], b = keys[j];
    keys[i] = min(a, b);
    keys[j] = max(a, b);
  }
}

// Each thread searches for where its share of the output begins.
void merge(const int* a, int m, const int* b, int n, int* c, int unused) {
#pragma omp parallel
  {
    int t = omp_get_thread_num(), k = share(m + n, t), end = share(m + n, t + 1);
    int i = max(k - n, 0), high = min(k, m);
    while (i < high) {
      int middle = (i + high) / 2;
      if (a[middle] <= b[k - middle - 1]) i = middle + 1;
      else high = middle;
    }
    for (int j = k - i; k < end; k++) c[k] = j == n || (i < m && a[i] <= b[j]) ? a[i++] : b[j++];
  }
}
