// Depthwise convolution of floats in whole vectors of channels. Memory is what limits it, so it
// reads the signal in place and writes straight to the output.

// Some rows of the output. Going down them for a few pixels at a time keeps the signal in L1.
struct Rows {
  const Job& job;
  const u8* panels;
  Element* out;
  i64 count;
  struct {
    const Element* signal;  // At the first row of taps that lies inside it.
    i64 first_weight, taps;
  } rows[DEPTHWISE_ROWS];

  // R pixels from `x` on. With TAPS, those are all of a row's, and neighbours share their loads.
  template <int R, int TAPS> __attribute__((always_inline)) void pixels(i64 x, Inside across) const {
    const i64 pixel = job.x.stride * job.signal.x, right = job.x.dilation * job.signal.x;
    const i64 below = job.y.dilation * job.signal.y, taps = TAPS ? TAPS : job.x.taps;
    const i64 corner = (x * job.x.stride - job.x.before) * job.signal.x;
    const i64 out_x = job.out.x, out_y = job.out.y, channels = job.filters, height = count;
    const u8* panel = panels;
    ROLLED for (i64 c = 0; c < channels; c += WIDTH, panel += job.panel_bytes) {
      Element* to = out + x * out_x + c;
      ROLLED for (i64 y = 0; y < height; y++, to += out_y) {
        Vector sums[R];
        UNROLLED for (int r = 0; r < R; r++) sums[r] = *(const Vector*)panel;
        const Vector* weights = (const Vector*)panel + 1 + rows[y].first_weight;
        const Element* row = rows[y].signal + corner + c;
        ROLLED for (i64 i = rows[y].taps; i > 0; i--, row += below, weights += taps) {
          if constexpr (TAPS > 0) {
            UNROLLED for (int n = 0; n < R + TAPS - 1; n++) {
              const Vector value = *(const Vector*)(row + n * pixel);
              UNROLLED for (int j = 0; j < TAPS; j++)
                if (n - j >= 0 && n - j < R) sums[n - j] += value * weights[j];
            }
          } else {
            ROLLED for (i64 j = across.first; j < across.end; j++)
              UNROLLED for (int r = 0; r < R; r++)
                sums[r] += *(const Vector*)(row + j * right + r * pixel) * weights[j];
          }
        }
        UNROLLED for (int r = 0; r < R; r++) *(Vector*)(to + r * out_x) = sums[r];
      }
    }
  }

  // Pixels all of whose taps lie inside the row. The last run overlaps the one before it.
  template <int R, int TAPS> __attribute__((noinline)) void middle(i64 first, i64 end) const {
    const Inside all(0, 1, job.x.taps, job.x.taps);
    ROLLED for (i64 x = first; x < end; x += R) pixels<R, TAPS>(smaller(x, end - R), all);
  }

  void border(i64 first, i64 end) const {
    const Axis& a = job.x;
    ROLLED for (i64 x = first; x < end; x++)
      pixels<1, 0>(x, Inside(x * a.stride - a.before, a.dilation, a.taps, a.length));
  }
};

// A unit is DEPTHWISE_ROWS of the output.
STAGE(depthwise)(const Job& job, u8* const* buffers, i64 unit, u8*) {
  const Axis &y = job.y, &x = job.x;
  const i64 blocks = ceil_divide(y.outputs, DEPTHWISE_ROWS);
  const i64 image = unit / blocks, first = unit % blocks * DEPTHWISE_ROWS;
  const Element* signal = (const Element*)buffers[SIGNAL] + job.signal.start + image * job.signal.image;
  Element* out = (Element*)buffers[OUT] + job.out.start + image * job.out.image + first * job.out.y;
  Rows rows{job, buffers[SHARED_MEMORY], out, smaller<i64>(DEPTHWISE_ROWS, y.outputs - first)};
  ROLLED for (i64 n = 0; n < rows.count; n++) {
    const i64 top = (first + n) * y.stride - y.before;
    const Inside down(top, y.dilation, y.taps, y.length);
    rows.rows[n] = {signal + (top + down.first * y.dilation) * job.signal.y, down.first * x.taps, down.count()};
  }
  Inside inner(-x.before, x.stride, x.outputs, x.length - (x.taps - 1) * x.dilation);
  if (inner.count() < 4) inner.end = inner.first;
  rows.border(0, inner.first);
  if (inner.count() < 8) rows.middle<4, 0>(inner.first, inner.end);
  else if (x.taps == 3 && x.stride == x.dilation) rows.middle<8, 3>(inner.first, inner.end);
  else rows.middle<8, 0>(inner.first, inner.end);
  rows.border(inner.end, x.outputs);
}
