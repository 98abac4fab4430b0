#include "common.h"

void transpose(const float* in, float* out, int rows, int cols) {
  PARALLEL() for (int c = 0; c < cols; c++)
    for (int r = 0; r < rows; r++) out[c * rows + r] = in[r * cols + c];
}

void tiled_transpose(int n, const float* x, float* y) { transpose(x, y, n, n); }

// In the order of loops that lets the innermost run along rows.
void matmul(const float* a, const float* b, float* c, int m, int n, int depth) {
  PARALLEL() for (int i = 0; i < m; i++) {
    for (int j = 0; j < n; j++) c[i * n + j] = 0;
    for (int k = 0; k < depth; k++) {
      float factor = a[i * depth + k];
      for (int j = 0; j < n; j++) c[i * n + j] += factor * b[k * n + j];
    }
  }
}

void square_matmul(int n, const float* a, const float* b, float* c) { matmul(a, b, c, n, n, n); }

void spmv_csr(int rows, const int* start, const int* column, const float* value, const float* x,
              float* y) {
  PARALLEL() for (int row = 0; row < rows; row++) {
    float sum = 0;
    for (int k = start[row]; k < start[row + 1]; k++) sum += value[k] * x[column[k]];
    y[row] = sum;
  }
}

void spmv_coo(int entries, const int* row, const int* column, const float* value, const float* x,
              float* y) {
  PARALLEL() for (int k = 0; k < entries; k++) {
#pragma omp atomic
    y[row[k]] += value[k] * x[column[k]];
  }
}

void breadth_first(const int* start, const int* neighbour, int* level, const int* frontier,
                   int size, int* next, int* next_size, int depth) {
  PARALLEL() for (int i = 0; i < size; i++)
    for (int edge = start[frontier[i]]; edge < start[frontier[i] + 1]; edge++) {
      int other = neighbour[edge];
      if (level[other] == -1 && __sync_bool_compare_and_swap(&level[other], -1, depth))
        next[__sync_fetch_and_add(next_size, 1)] = other;
    }
}
