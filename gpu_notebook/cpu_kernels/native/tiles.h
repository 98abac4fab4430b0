// The arithmetic of convolutions. A word is a float, or PACK integers of neighbouring channels.

using i8 = signed char;

constexpr int WIDTH = VECTOR_BYTES / sizeof(Word);
using Vector = V<Word, WIDTH>;

#ifdef __AVX512VNNI__
#define VNNI(name) asm(name " %2, %1, %0" : "+v"(total) : "v"(a), "v"(b))
#else
#define VNNI(name) asm("%{vex%} " name " %2, %1, %0" : "+x"(total) : "x"(a), "x"(b))
#endif

// Adds the products of each word's parts. On x86, the bytes of `a` are unsigned.
INLINE Vector multiply_add(Vector total, Vector a, Vector b) {
#if PACK == 1
  total += a * b;
#elif PACK == 4 && defined(__aarch64__)
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(a), "w"(b));
#elif PACK == 4
  VNNI("vpdpbusd");
#elif defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512F__))
  VNNI("vpdpwssd");
#elif defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__))
  asm("vpmaddwd %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  total += a;
#elif defined(__x86_64__) && !defined(__AVX2__)
  asm("pmaddwd %1, %0" : "+x"(a) : "x"(b));
  total += a;
#else
  const auto x = (V<Part, 2 * WIDTH>)a, y = (V<Part, 2 * WIDTH>)b;
  total += __builtin_convertvector(x.even, Vector) * __builtin_convertvector(y.even, Vector);
  total += __builtin_convertvector(x.odd, Vector) * __builtin_convertvector(y.odd, Vector);
#endif
  return total;
}

#ifdef __aarch64__
constexpr int BYTE_OFFSET = 0;
#else
constexpr int BYTE_OFFSET = 128;  // Makes the signal's bytes unsigned.
#endif

// sums[r][c] = start[c] + the sum over k of band[rows[r] + offsets[k]] * panel[k][c]
struct Tiles {
  const Word* band;
  const i64* rows;  // Readable up to a whole strip.
  i64 row_count;
  const i64* offsets;
  i64 depth;
  const Word* panel;
  i64 panel_step;
  const Word* start;  // Null adds to the sums that are there.
  Word* sums;
  i64 row_step, column_step;
};

// Each operand gives A or B words at once: a vector, or one word for all lanes.
template <int N> INLINE Vector lanes(const Word* from) {
  if constexpr (N == 1) return *from;
  else return *(const Vector*)from;
}

template <int A, int B, int C> __attribute__((noinline)) static void strips(const Tiles& tiles) {
  const Tiles t = tiles;
  ROLLED for (i64 row = 0; row < t.row_count; row += STRIP) {
    Vector sums[STRIP][C] = {};
    const Word *rows[STRIP], *panel = t.panel;
    UNROLLED for (int r = 0; r < STRIP; r++) {
      rows[r] = t.band + t.rows[row + r];
      asm("" : "+r"(rows[r]));  // Or the optimiser would add up each address anew.
    }
    _Pragma("unroll 2") for (i64 k = 0; k < t.depth; k++, panel += t.panel_step) {
      const i64 at = t.offsets[k];
      UNROLLED for (int r = 0; r < STRIP; r++)
        UNROLLED for (int c = 0; c < C; c++)
          sums[r][c] = multiply_add(sums[r][c], lanes<A>(rows[r] + at), lanes<B>(panel + c * B));
    }
    Word* to = t.sums + row * t.row_step;
    auto place = [&](int r, int c) { return (Vector*)(to + r * t.row_step + c * t.column_step); };
    if (t.start) {
      UNROLLED for (int c = 0; c < C; c++) {
        const Vector start = lanes<B>(t.start + c * B);
        UNROLLED for (int r = 0; r < STRIP; r++) *place(r, c) = sums[r][c] + start;
      }
    } else {
      UNROLLED for (int r = 0; r < STRIP; r++)
        UNROLLED for (int c = 0; c < C; c++) *place(r, c) += sums[r][c];
    }
  }
}

template <int A, int B, int C> INLINE void strips_of(const Tiles& tiles, i64 columns) {
  if constexpr (C > 1)
    if (columns < C) return strips_of<A, B, C - 1>(tiles, columns);
  strips<A, B, C>(tiles);
}

// In slabs, each of which stays in the cache. That also keeps a long sum accurate.
template <int A, int B, int C = COLUMNS> static void multiply(Tiles tiles, i64 columns) {
  const i64 depth = tiles.depth, slab = ceil_divide(depth, ceil_divide(depth, MAX_SLAB));
  ROLLED for (i64 k = 0; k < depth; k += slab) {
    tiles.depth = smaller(slab, depth - k);
    strips_of<A, B, C>(tiles, columns);
    tiles.offsets += slab, tiles.panel += slab * tiles.panel_step, tiles.start = nullptr;
  }
}
