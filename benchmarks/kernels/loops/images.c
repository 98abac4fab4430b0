#include "common.h"

void grayscale(uint8_t* gray, const uint8_t (*rgb)[3], int w, int h) {
  PARALLEL() for (int i = 0; i < w * h; i++)
    gray[i] = (77 * rgb[i][0] + 150 * rgb[i][1] + 29 * rgb[i][2]) >> 8;
}

void box_blur(const uint8_t* in, uint8_t* out, int w, int h, int radius) {
  PARALLEL() for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      int total = 0, seen = 0;
      for (int v = max(y - radius, 0); v <= min(y + radius, h - 1); v++)
        for (int u = max(x - radius, 0); u <= min(x + radius, w - 1); u++)
          total += in[v * w + u], seen++;
      out[y * w + x] = total / seen;
    }
}

void sobel(const uint8_t* image, short* edges, int w, int h) {
  PARALLEL() for (int y = 0; y < h; y++) {
    const uint8_t *up = image + max(y - 1, 0) * w, *row = image + y * w;
    const uint8_t* down = image + min(y + 1, h - 1) * w;
    for (int x = 0; x < w; x++) {
      int l = max(x - 1, 0), r = min(x + 1, w - 1);
      int gx = up[r] + 2 * row[r] + down[r] - up[l] - 2 * row[l] - down[l];
      int gy = down[l] + 2 * down[x] + down[r] - up[l] - 2 * up[x] - up[r];
      edges[y * w + x] = abs(gx) + abs(gy);
    }
  }
}

void median_filter(const float* in, float* out, int w, int h) {
  PARALLEL() for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++) {
      float window[9];
      for (int k = 0; k < 9; k++) {
        float v = in[(y + k / 3 - 1) * w + x + k % 3 - 1];
        int j = k;
        for (; j > 0 && window[j - 1] > v; j--) window[j] = window[j - 1];
        window[j] = v;
      }
      out[y * w + x] = window[4];
    }
}

void mandelbrot(int* counts, int w, int h, double step, int limit) {
  PARALLEL(schedule(dynamic)) for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      double c_re = -2 + x * step, c_im = -1 + y * step, re = 0, im = 0;
      int n = 0;
      for (; n < limit && re * re + im * im <= 4; n++) {
        double next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
      }
      counts[y * w + x] = n;
    }
}

void game_of_life(const bool* now, bool* next, int w, int h) {
  PARALLEL() for (int y = 0; y < h; y++) {
    const bool *up = now + (y + h - 1) % h * w, *row = now + y * w, *down = now + (y + 1) % h * w;
    for (int x = 0; x < w; x++) {
      int l = x > 0 ? x - 1 : w - 1, r = x < w - 1 ? x + 1 : 0;
      int alive = up[l] + up[x] + up[r] + row[l] + row[r] + down[l] + down[x] + down[r];
      next[y * w + x] = (alive == 3) | ((alive == 2) & row[x]);
    }
  }
}

void divided_index(int n, const float* x, float* y) {
  PARALLEL() for (int row = 0; row < n; row++) {
    const float *here = x + row * n, *below = x + (row + 1) % n * n;
    for (int col = 0; col < n - 1; col++) y[row * n + col] = here[col] + here[col + 1] + below[col];
    y[row * n + n - 1] = here[n - 1] + here[0] + below[n - 1];
  }
}

void stencil_1d(const int* in, int* out, int n) {
  PARALLEL() for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int d = -3; d <= 3; d++)
      if (i + d >= 0 && i + d < n) sum += in[i + d];
    out[i] = sum;
  }
}

void convolution_1d(const float* signal, float* result, int n, int count, const float* taps) {
  PARALLEL() for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < count; k++) {
      int j = i + k - count / 2;
      if (j >= 0 && j < n) sum += taps[k] * signal[j];
    }
    result[i] = sum;
  }
}

void convolution_2d(const float* image, float* out, int w, int h, const float (*filter)[5]) {
  PARALLEL() for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float sum = 0;
      for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++) {
          int v = y + i - 2, u = x + j - 2;
          if (v >= 0 && v < h && u >= 0 && u < w) sum += filter[i][j] * image[v * w + u];
        }
      out[y * w + x] = sum;
    }
}

void heat_2d(const double* u, double* next, int w, int h, double alpha) {
  PARALLEL() for (int y = 0; y < h; y++) {
    const double *up = u + max(y - 1, 0) * w, *row = u + y * w, *down = u + min(y + 1, h - 1) * w;
    for (int x = 0; x < w; x++) {
      double around = row[max(x - 1, 0)] + row[min(x + 1, w - 1)] + up[x] + down[x];
      next[y * w + x] = row[x] + alpha * (around - 4 * row[x]);
    }
  }
}

void laplacian_3d(const float* f, float* out, int nx, int ny, int nz) {
  PARALLEL() for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++) {
        int i = x + nx * (y + ny * z), slice = nx * ny;
        float around = f[i - 1] + f[i + 1] + f[i - nx] + f[i + nx] + f[i - slice] + f[i + slice];
        out[i] = around - 6 * f[i];
      }
}
