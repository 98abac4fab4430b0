// Pooling and its gradients. The lanes of a vector are planes: neighbouring channels, or with
// channels first, any planes in a row. A unit is some rows of the output for so many planes.

using Vector = V<Element, PLANES>;
using Indices = V<Index, PLANES>;

// With `step` between planes, of which there may be fewer than a whole vector's.
template <class T> struct Planes {
  T* data;
  i64 pixel, step, count;

  __attribute__((always_inline)) V<T, PLANES> get(i64 position) const {
    const T* from = data + position * pixel;
    if (step == 1 && count == PLANES) return *(V<T, PLANES>*)from;
    V<T, PLANES> x = *from;
    UNROLLED for (int lane = 1; lane < PLANES && lane < count; lane++) x[lane] = from[lane * step];
    return x;
  }

  __attribute__((always_inline)) void set(i64 position, V<T, PLANES> x) const {
    T* to = data + position * pixel;
    if (step == 1 && count == PLANES) *(V<T, PLANES>*)to = x;
    else UNROLLED for (int lane = 0; lane < PLANES && lane < count; lane++) to[lane * step] = x[lane];
  }
};

struct Window {
  Inside down, across;
  i64 corner, below, right;  // The position of the first tap may be in the padding.

  template <class Visit> __attribute__((always_inline)) void each(Visit visit) const {
    ROLLED for (i64 i = down.first; i < down.end; i++)
      ROLLED for (i64 j = across.first; j < across.end; j++) visit(corner + i * below + j * right);
  }

  // The first maximum or the last NaN, and its position, which is `none` if no tap is inside.
  __attribute__((always_inline)) Vector maximum(Planes<Element> signal, Indices& winners, i64 none) const {
    const i64 first = corner + down.first * below + across.first * right;
    Vector best = LOWEST;
    winners = Index(down.count() && across.count() ? first : none);
    each([&](i64 position) {
      const Vector x = signal.get(position);
      const auto wins = x > best | x != x;
      best = wins ? x : best;
      winners = __builtin_convertvector(wins, Indices) ? Indices(Index(position)) : winners;
    });
    return best;
  }
};

// The positions that a unit touches of a signal or an output. If the job says so, they are staged
// in scratch with their planes side by side.
template <class T> struct Array {
  Planes<T> home, planes;
  i64 first, end;

  Planes<T> read() const {
    if (planes.data != home.data) move(planes, home);
    return planes;
  }
  Planes<T> zeroed() const {
    ROLLED for (i64 position = first; position < end; position++) planes.set(position, 0);
    return planes;
  }
  void finish() const {
    if (planes.data != home.data) move(home, planes);
  }
  void move(Planes<T> to, Planes<T> from) const {
    copy(to.data + first * to.pixel, from.data + first * from.pixel,
         {{end - first, to.pixel, from.pixel}, {home.count, to.step, from.step}, {1, 0, 0}, {1, 0, 0}});
  }
};

struct Unit {
  const Axis y, x;
  const Job& job;
  u8* scratch;
  i64 image, plane, top, bottom;

  Unit(const Job& job, i64 number, u8* scratch) : y(job.y), x(job.x), job(job), scratch(scratch) {
    const i64 vectors = ceil_divide(job.groups, PLANES), parts = ceil_divide(y.outputs, y.block);
    image = number / vectors / parts, plane = number % vectors * PLANES;
    top = number / vectors % parts * y.block, bottom = smaller(top + y.block, y.outputs);
  }

  // A gradient's unit has all the rows, even those that no window reads.
  Array<Element> signal(u8* buffer) {
    const i64 last = (bottom - 1) * y.stride + (y.taps - 1) * y.dilation - y.before;
    const i64 end = bottom == y.outputs ? y.length : smaller(last + 1, y.length);
    return array<Element>(buffer, job.signal, larger<i64>(top * y.stride - y.before, 0), end, x.length);
  }
  template <class T = Element> Array<T> output(u8* buffer) {
    return array<T>(buffer, job.out, top, bottom, x.outputs);
  }

  template <class T> Array<T> array(u8* buffer, const Steps& steps, i64 first, i64 end, i64 width) {
    T* data = (T*)buffer + image * steps.image + plane * steps.channel;
    const Planes<T> home{data, steps.x, steps.channel, smaller<i64>(PLANES, job.groups - plane)};
    const Planes<T> staged{(T*)scratch - first * width * PLANES, PLANES, 1, PLANES};
    scratch += larger<i64>(end - first, 0) * width * PLANES * sizeof(T);
    return {home, job.is_staged ? staged : home, first * width, end * width};
  }

  template <class Visit> __attribute__((always_inline)) void each(Visit visit) const {
    ROLLED for (i64 p = top; p < bottom; p++) {
      const i64 up = p * y.stride - y.before;
      const Inside down(up, y.dilation, y.taps, y.length);
      ROLLED for (i64 q = 0, left = -x.before; q < x.outputs; q++, left += x.stride) {
        const Inside across(left, x.dilation, x.taps, x.length);
        visit(Window{down, across, up * x.length + left, y.dilation * x.length, x.dilation}, p * x.outputs + q);
      }
    }
  }
};

STAGE(max_pool2d)(const Job& job, u8* const* buffers, i64 number, u8* scratch) {
  Unit unit(job, number, scratch);
  const auto signal = unit.signal(buffers[SIGNAL]).read();
  const auto out = unit.output(buffers[OUT]);
  Indices unused;
  unit.each([&](const Window& window, i64 at) { out.planes.set(at, window.maximum(signal, unused, 0)); });
  out.finish();
}

STAGE(argmax_pool2d)(const Job& job, u8* const* buffers, i64 number, u8* scratch) {
  Unit unit(job, number, scratch);
  const auto signal = unit.signal(buffers[SIGNAL]).read();
  const auto out = unit.output<i64>(buffers[OUT]);
  unit.each([&](const Window& window, i64 at) {
    Indices winners;
    window.maximum(signal, winners, job.y.length * job.x.length);
    out.planes.set(at, __builtin_convertvector(winners, V<i64, PLANES>));
  });
  out.finish();
}

#if IS_FLOAT
STAGE(max_pool2d_gradient)(const Job& job, u8* const* buffers, i64 number, u8* scratch) {
  Unit unit(job, number, scratch);
  const auto signal = unit.signal(buffers[SIGNAL]).read(), given = unit.output(buffers[FILTER]).read();
  const auto out = unit.signal(buffers[OUT]);
  const auto totals = out.zeroed();
  unit.each([&](const Window& window, i64 at) {
    Indices winners;
    window.maximum(signal, winners, 0);
    const Vector g = given.get(at);
    window.each([&](i64 position) {
      const auto has_won = __builtin_convertvector(winners == Index(position), V<bool, PLANES>);
      totals.set(position, totals.get(position) + (has_won ? g : Vector(0)));
    });
  });
  out.finish();
}

// Sums are in float64, since a window may be a whole image.
STAGE(sum_pool2d)(const Job& job, u8* const* buffers, i64 number, u8* scratch) {
  Unit unit(job, number, scratch);
  const auto signal = unit.signal(buffers[SIGNAL]).read();
  const auto out = unit.output(buffers[OUT]);
  using Wide = V<double, PLANES>;
  unit.each([&](const Window& window, i64 at) {
    Wide total = 0;
    window.each([&](i64 position) { total += __builtin_convertvector(signal.get(position), Wide); });
    out.planes.set(at, __builtin_convertvector(total, Vector));
  });
  out.finish();
}

STAGE(sum_pool2d_gradient)(const Job& job, u8* const* buffers, i64 number, u8* scratch) {
  Unit unit(job, number, scratch);
  const auto given = unit.output(buffers[SIGNAL]).read();
  const auto out = unit.signal(buffers[OUT]);
  const auto totals = out.zeroed();
  unit.each([&](const Window& window, i64 at) {
    const Vector g = given.get(at);
    window.each([&](i64 position) { totals.set(position, totals.get(position) + g); });
  });
  out.finish();
}
#endif
