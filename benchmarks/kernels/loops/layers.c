#include "common.h"

static void softmax_row(const float* x, float* y, int n) {
  float top = x[0], sum = 0;
  for (int i = 1; i < n; i++) top = x[i] > top ? x[i] : top;
  for (int i = 0; i < n; i++) sum += y[i] = expf(x[i] - top);
  for (int i = 0; i < n; i++) y[i] /= sum;
}

void softmax(const float* x, float* y, int rows, int cols) {
  PARALLEL() for (int row = 0; row < rows; row++) softmax_row(x + row * cols, y + row * cols, cols);
}

void layer_norm(float* out, const float* in, const float* gain, const float* shift, int cols,
                float eps, int rows) {
  PARALLEL() for (int row = 0; row < rows; row++) {
    const float* x = in + row * cols;
    float sum = 0, squares = 0;
    for (int c = 0; c < cols; c++) sum += x[c];
    float mean = sum / cols;
    for (int c = 0; c < cols; c++) squares += (x[c] - mean) * (x[c] - mean);
    float scale = 1 / sqrtf(squares / cols + eps);
    for (int c = 0; c < cols; c++) out[row * cols + c] = (x[c] - mean) * scale * gain[c] + shift[c];
  }
}

void rms_norm_half(_Float16* out, const _Float16* in, const _Float16* weight, int cols, float eps,
                   int rows) {
  PARALLEL() for (int row = 0; row < rows; row++) {
    const _Float16* x = in + row * cols;
    float squares = 0;
    for (int c = 0; c < cols; c++) squares += (float)x[c] * (float)x[c];
    float scale = 1 / sqrtf(squares / cols + eps);
    for (int c = 0; c < cols; c++) out[row * cols + c] = (float)x[c] * scale * (float)weight[c];
  }
}

void argmax_rows(const float* x, int64_t* where, int rows, int cols) {
  PARALLEL() for (int row = 0; row < rows; row++) {
    float top = -INFINITY;
    for (int c = 0; c < cols; c++)
      if (x[row * cols + c] > top) top = x[row * cols + c], where[row] = c;
  }
}

void max_pool(const float* in, float* out, int count, int h, int w, int size) {
  int out_h = (h + size - 1) / size, out_w = (w + size - 1) / size;
  PARALLEL() for (int map = 0; map < count / (out_h * out_w); map++)
    for (int y = 0; y < out_h; y++)
      for (int x = 0; x < out_w; x++) {
        float top = -INFINITY;
        for (int v = y * size; v < min(y * size + size, h); v++)
          for (int u = x * size; u < min(x * size + size, w); u++)
            if (in[(map * h + v) * w + u] > top) top = in[(map * h + v) * w + u];
        out[(map * out_h + y) * out_w + x] = top;
      }
}

void flash_attention(const float* q, const float* k, const float* v, float* out, int n, int heads,
                     int width) {
  PARALLEL() for (int row = 0; row < heads * n; row++) {
    int seen = row % n + 1, first = row - row % n;
    float scores[seen], *o = out + row * width;
    for (int j = 0; j < seen; j++) {
      float sum = 0;
      for (int d = 0; d < width; d++) sum += q[row * width + d] * k[(first + j) * width + d];
      scores[j] = sum / sqrtf(width);
    }
    softmax_row(scores, scores, seen);
    for (int d = 0; d < width; d++) o[d] = 0;
    for (int j = 0; j < seen; j++)
      for (int d = 0; d < width; d++) o[d] += scores[j] * v[(first + j) * width + d];
  }
}
