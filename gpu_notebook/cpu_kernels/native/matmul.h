// Matmuls of any strides. A unit is a block of rows by a block of columns of one matrix.
//
// For each slab of the depth, the right operand is packed into panels that stay in L2. Strips of
// six rows, which stay in L1, then pass over the panels. A finished strip goes to the epilogue.

// Hides how a number was made, or the optimiser would chain one addition after each row's load.
template <class T> INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

using T = Element;
constexpr int WIDTH = VECTOR_BYTES / sizeof(T);
constexpr int PANEL = VECTORS * WIDTH, PANEL_BYTES = VECTORS * VECTOR_BYTES;
typedef T Vector __attribute__((ext_vector_type(WIDTH), aligned(sizeof(T))));
typedef T Four __attribute__((ext_vector_type(4), aligned(sizeof(T))));

struct Matrix {
  T* data;
  i64 down, right;
  Matrix from(i64 row, i64 column) const { return {data + row * down + column * right, down, right}; }
};

// to = earlier + a * panel, for R rows of C vectors held in registers.
template <int R, int C>
INLINE void tile(i64 depth, Matrix a, const T* panel, Matrix earlier, Matrix to) {
  Vector sums[R][C] = {};
  const T* rows[R];
  UNROLLED for (int r = 0; r < R; r++) rows[r] = opaque(a.data + r * a.down);
  UNROLLED for (int r = 0; r < R; r++)
    UNROLLED for (int line = 0; line < C * VECTOR_BYTES; line += 64) {
      if (earlier.data) __builtin_prefetch((u8*)(earlier.data + r * earlier.down) + line, 0, 2);
      __builtin_prefetch((u8*)(to.data + r * to.down) + line, 1, 2);
    }
  _Pragma("unroll 4") for (i64 k = 0, at = 0; k < depth; k++, at = opaque(at + a.right), panel += PANEL) {
    UNROLLED for (int r = 0; r < R; r++)
      UNROLLED for (int c = 0; c < C; c++)
        sums[r][c] += rows[r][at] * ((const Vector*)panel)[c];
  }
  if (earlier.data) {
    UNROLLED for (int r = 0; r < R; r++)
      UNROLLED for (int c = 0; c < C; c++) sums[r][c] += ((Vector*)(earlier.data + r * earlier.down))[c];
  }
  UNROLLED for (int r = 0; r < R; r++)
    UNROLLED for (int c = 0; c < C; c++) ((Vector*)(to.data + r * to.down))[c] = sums[r][c];
}

// Writes whole vectors, so up to WIDTH - 1 elements past `columns`.
template <int R>
__attribute__((noinline)) static void strip(i64 depth, i64 columns, Matrix a, const T* panels,
                                            Matrix earlier, Matrix to) {
  auto before = [&](i64 j) { return earlier.data ? earlier.from(0, j) : earlier; };
  i64 j = 0;
  for (i64 ahead = 0; j + PANEL - WIDTH < columns; j += PANEL, panels += depth * PANEL) {
    for (; a.right == 1 && ahead < depth && ahead * columns < (j + PANEL) * depth; ahead += 64 / sizeof(T))
      UNROLLED for (int r = 0; r < R; r++) __builtin_prefetch(a.from(R + r, ahead).data, 0, 2);
    tile<R, VECTORS>(depth, a, panels, before(j), to.from(0, j));
  }
  if constexpr (VECTORS > 2) {
    if (j + WIDTH < columns) {
      tile<R, 2>(depth, a, panels, before(j), to.from(0, j));
      j += 2 * WIDTH, panels += 2 * WIDTH;
    }
  }
  if (j < columns) tile<R, 1>(depth, a, panels, before(j), to.from(0, j));
}

INLINE void transpose_four(const T* from, i64 step, T* to) {
  Four a = *(Four*)from, b = *(Four*)(from + step);
  Four c = *(Four*)(from + 2 * step), d = *(Four*)(from + 3 * step);
  Four e = __builtin_shufflevector(a, b, 0, 4, 1, 5), f = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  Four g = __builtin_shufflevector(c, d, 0, 4, 1, 5), h = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  *(Four*)to = __builtin_shufflevector(e, g, 0, 1, 4, 5);
  *(Four*)(to + PANEL) = __builtin_shufflevector(e, g, 2, 3, 6, 7);
  *(Four*)(to + 2 * PANEL) = __builtin_shufflevector(f, h, 0, 1, 4, 5);
  *(Four*)(to + 3 * PANEL) = __builtin_shufflevector(f, h, 2, 3, 6, 7);
}

__attribute__((noinline)) static void pack_panels(Matrix b, i64 depth, i64 columns, T* panels) {
  auto place = [&](i64 k, i64 j) { return panels + j / PANEL * depth * PANEL + k * PANEL + j % PANEL; };
  if (columns % WIDTH)
    for (i64 k = 0; k < depth; k++) *(Vector*)(place(0, columns / WIDTH * WIDTH) + k * PANEL) = 0;
  i64 done = 0;
  if (b.right == 1) {
    done = columns / PANEL * PANEL;
    for (i64 k = 0; k < depth; k++)
      for (u64 j = 0; j < u64(done); j += PANEL) {
        const T* from = b.data + k * b.down + j;
        UNROLLED for (int line = 0; line < PANEL_BYTES; line += 64)
          __builtin_prefetch((const u8*)(from + 4 * b.down) + line);
        __builtin_memcpy(panels + j * depth + k * PANEL, from, PANEL_BYTES);
      }
  }
  for (; done + 4 <= columns && (b.right == 1 || b.down == 1); done += 4) {
    T* to = place(0, done);
    const T* from = b.from(0, done).data;
    i64 k = 0;
    if (b.right == 1) for (; k < depth; k++) *(Four*)(to + k * PANEL) = *(Four*)(from + k * b.down);
    for (; k + 4 <= depth; k += 4) transpose_four(from + k, b.right, to + k * PANEL);
    for (; k < depth; k++)
      for (int j = 0; j < 4; j++) to[k * PANEL + j] = from[k + j * b.right];
  }
  for (; done < columns; done++)
    for (i64 k = 0; k < depth; k++) *place(k, done) = *b.from(k, done).data;
}

// Rows that lie side by side in memory, as strips that are each contiguous.
static void pack_strips(Matrix a, i64 rows, i64 depth, T* strips) {
  for (i64 k = 0; k < depth; k++) {
    const T* from = a.data + k * a.right;
    i64 r = 0;
    for (; r + STRIP <= rows; r += STRIP) {
      __builtin_prefetch(from + r + 8 * a.right);
      __builtin_memcpy(strips + r * depth + k * STRIP, from + r, STRIP * sizeof(T));
    }
    for (i64 rest = r; rest < rows; rest++) strips[r * depth + k * STRIP + rest - r] = from[rest];
  }
}

static void copy(Matrix from, Matrix to, i64 rows, i64 columns) {
  for (i64 r = 0; r < rows; r++) {
    i64 j = 0;
    _Pragma("nounroll") for (; j + 4 <= columns; j += 4) *(Four*)to.from(r, j).data = *(Four*)from.from(r, j).data;
    _Pragma("clang loop vectorize(disable)") for (; j < columns; j++) *to.from(r, j).data = *from.from(r, j).data;
  }
}

STAGE(matmul)(const Job& p, u8* const* all, i64 unit, u8* scratch) {
  const i64 across = ceil_divide(p.columns, p.block_columns);
  const i64 down = ceil_divide(p.rows, p.block_rows), matrix = unit / across / down;
  const i64 top = unit / across % down * p.block_rows, left = unit % across * p.block_columns;
  const i64 rows = smaller(p.block_rows, p.rows - top), columns = smaller(p.block_columns, p.columns - left);
  T** buffers = (T**)all + OPERANDS;
  const Matrix a = Matrix{buffers[0] + matrix * p.left[0], p.left[1], p.left[2]}.from(top, 0);
  const Matrix b = Matrix{buffers[1] + matrix * p.right[0], p.right[1], p.right[2]}.from(0, left);
  T *panels = (T*)scratch, *strips = (T*)(scratch + p.strips);
  const Matrix sums{(T*)(scratch + p.sums), p.block_columns, 1};
  const i64 first_row = matrix * p.rows + top;
  // Past a stride of 16 elements, each step of a transposed left operand is a new cache line.
  const bool packs_left = a.down == 1 && a.right > 16, is_direct = !p.epilogue && columns % WIDTH == 0;
  for (i64 k = 0; k < p.depth; k += p.slab) {
    const i64 depth = smaller(p.slab, p.depth - k);
    const bool is_last = k + depth == p.depth;
    pack_panels(b.from(k, 0), depth, columns, panels);
    for (i64 r = 0; r < rows; r += STRIP) {
      const i64 count = smaller<i64>(STRIP, rows - r);
      Matrix part = a.from(r, k);
      if (packs_left) {
        if (r % PACKED_ROWS == 0) pack_strips(part, smaller<i64>(PACKED_ROWS, rows - r), depth, strips);
        part = {strips + r % PACKED_ROWS * depth, 1, STRIP};
      }
      const Matrix held = sums.from(p.slab < p.depth ? r : 0, 0), earlier = k ? held : Matrix{};
      const Matrix out = Matrix{buffers[2], p.columns, 1}.from(first_row + r, left);
      static constexpr decltype(&strip<1>) by_rows[] = {strip<1>, strip<2>, strip<3>, strip<4>, strip<5>, strip<6>};
      by_rows[count - 1](depth, columns, part, panels, earlier, is_last && is_direct ? out : held);
      if (!is_last || is_direct) continue;
      const Strip finished{held.data, held.down, first_row + r, count, left, left + columns};
      if (p.epilogue) ((void (*)(T**, const Strip&))p.epilogue)(buffers, finished);
      else copy(held, out, count, columns);
    }
  }
}
