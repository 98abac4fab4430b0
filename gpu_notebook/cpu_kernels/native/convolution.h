// Convolutions of any layout. A unit of work is a block of output pixels.
//
// What a block reads is copied, with its padding, to a *band*. Tables of offsets into the band
// stand in for the matrix of windows. The filters have been packed into *panels*. The lanes of a
// vector run across filters, or across pixels where filters are few, or across depthwise groups.

struct Block {
  i64 image, images, y, rows, x, columns;

  Block(const Job& job, i64 number) {
    const i64 across = ceil_divide(job.x.outputs, job.x.block), down = ceil_divide(job.y.outputs, job.y.block);
    image = number / across / down * job.images, images = smaller(job.images, job.batch - image);
    y = number / across % down * job.y.block, rows = smaller(job.y.block, job.y.outputs - y);
    x = number % across * job.x.block, columns = smaller(job.x.block, job.x.outputs - x);
  }

  i64 start(const Steps& in) const { return in.start + image * in.image + y * in.y + x * in.x; }
};

// Some filters of one group. Across groups, each filter has a channel of its own.
struct Panel {
  i64 number, group, first, count;

  Panel(const Job& job, i64 number) : number(number) {
    const i64 each = ceil_divide(job.filters, job.panel);
    group = number / each, first = number % each * job.panel;
    count = smaller(job.panel, job.filters - first);
  }

  i64 output(const Job& job) const { return group * job.filters + first; }
  i64 start(const Job& job) const {
    return job.filter.start + group * job.group_step + first * job.filter.image;
  }
  // It holds the int64 biases of int8, then the first value of each sum, then the taps.
  i64* biases(const Job& job, u8* const* buffers) const {
    return (i64*)(buffers[SHARED_MEMORY] + number * job.panel_bytes);
  }
  Word* words(const Job& job, u8* const* buffers) const {
    return (Word*)(biases(job, buffers) + (PACK > 1 ? job.panel : 0));
  }
};

INLINE i64 reach(const Axis& axis, i64 outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

// Across pixels, each row is dealt into phases, so that a stride reads neighbouring words.
static void fill_band(const Job& job, const Element* signal, Block block, Panel panel, Word* band) {
  const Steps &from = job.signal, &to = job.band;
  const bool is_depthwise = job.lanes == GROUPS;
  const i64 channels = is_depthwise ? panel.count : job.channels;
  const i64 top = block.y * job.y.stride - job.y.before, left = block.x * job.x.stride - job.x.before;
  const i64 height = reach(job.y, block.rows), width = reach(job.x, block.columns);
  const Inside down(top, 1, height, job.y.length);
  const i64 added = PACK == 4 ? BYTE_OFFSET : job.signal_bias;
  if (down.count() < height || left < 0 || left + width > job.x.length || job.has_spare_lanes) {
    if constexpr (PACK == 4) fill<u8>((u8*)band, job.band_words * 4, added - job.signal_bias);
    else fill<Word>(band, job.band_words, 0);
  }
  signal += from.start + block.image * from.image + (top + down.first) * from.y;
  signal += (is_depthwise ? panel.first : panel.group * channels) * from.channel;
  const bool is_flat = to.channel == 1 && !is_depthwise;  // The parts of a pixel are in order.
  const i64 parts = is_flat || is_depthwise ? 1 : PACK;
  ROLLED for (i64 phase = 0; phase < smaller(job.phases, width); phase++) {
    const Inside across(left + phase, job.phases, ceil_divide(width - phase, job.phases), job.x.length);
    Part* first = (Part*)(band + phase * job.phase_step + down.first * to.y + across.first * to.x);
    const Element* source = signal + (left + phase + across.first * job.phases) * from.x;
    ROLLED for (i64 part = 0; part < parts; part++)
      copy(first + part, source + part * from.channel,
           {{block.images, to.image * PACK, from.image},
            {down.count(), to.y * PACK, from.y},
            {across.count(), to.x * PACK, from.x * job.phases},
            {ceil_divide(channels - part, parts), is_flat ? 1 : to.channel * PACK, from.channel * parts}},
           added);
  }
}

// Where each term of a sum lies in the band, from its pixel.
static i64* list_taps(const Job& job, u8* scratch) {
  i64* taps = (i64*)(scratch + job.taps_at);
  const i64 words = ceil_divide(job.channels, PACK);
  ROLLED for (i64 j = 0; j < job.x.taps; j++) {
    const i64 x = j * job.x.dilation, at = x % job.phases * job.phase_step + x / job.phases * job.band.x;
    ROLLED for (i64 i = 0; i < job.y.taps; i++)
      ROLLED for (i64 c = 0; c < words; c++)
        taps[i * job.order.y + j * job.order.x + c * job.order.channel] =
            at + i * job.y.dilation * job.band.y + c * job.band.channel;
  }
  ROLLED for (int spare = 0; spare < STRIP; spare++) taps[job.depth + spare] = 0;
  return taps;
}

// Where some pixels of each row lie in the band. Returns their number.
static i64 list_pixels(const Job& job, Block block, i64 first, i64 end, i64 step, i64* pixels) {
  const i64 across = job.x.stride / job.phases * job.band.x;
  i64 count = 0;
  ROLLED for (i64 image = 0; image < block.images; image++)
    ROLLED for (i64 y = 0; y < block.rows; y++)
      ROLLED for (i64 x = first; x < end; x += step)
        pixels[count++] = image * job.band.image + y * job.y.stride * job.band.y + x * across;
  ROLLED for (int spare = 0; spare < STRIP; spare++) pixels[count + spare] = 0;
  return count;
}

// A unit is a panel.
STAGE(pack)(const Job& job, u8* const* buffers, i64 unit, u8*) {
  const Panel panel(job, unit);
  const Steps &from = job.filter, &to = job.order;
  const Element* filter = (const Element*)buffers[FILTER] + panel.start(job);
  Word *start = panel.words(job, buffers), *taps = start + job.panel;
  const bool has_gaps = panel.count < job.panel || job.channels % PACK;
  fill<Word>(start, job.panel * (has_gaps ? 1 + job.depth : 1), 0);
  if (PACK == 4 && from.channel == 1 && job.channels % 4 == 0) {  // Whole words, as they are.
    copy(taps, (const Word*)filter,
         {{panel.count, 1, from.image / 4},
          {job.y.taps, to.y * job.panel, from.y / 4},
          {job.x.taps, to.x * job.panel, from.x / 4},
          {job.channels / 4, to.channel * job.panel, 1}});
  } else {
    const i64 step = job.panel * PACK;
    ROLLED for (i64 part = 0; part < PACK; part++)
      copy((Part*)taps + part, filter + part * from.channel,
           {{panel.count, PACK, from.image},
            {job.y.taps, to.y * step, from.y},
            {job.x.taps, to.x * step, from.x},
            {ceil_divide(job.channels - part, PACK), to.channel * step, from.channel * PACK}},
           job.filter_bias);
  }
#if PACK == 1
  const Element* bias = (const Element*)buffers[BIAS];
  ROLLED for (i64 k = 0; job.has_bias && k < panel.count; k++) start[k] = bias[panel.output(job) + k];
#else
  const i64* bias = (const i64*)buffers[BIAS];
  ROLLED for (i64 k = 0; k < job.panel; k++) {
    const i64 given = job.has_bias && k < panel.count ? bias[panel.output(job) + k] : 0;
    panel.biases(job, buffers)[k] = larger(-job.max_bias, smaller(given, job.max_bias));
  }
  // The band's bytes lack some of the signal's bias, which adds the same to each sum of a filter.
  ROLLED for (i64 k = 0; PACK == 4 && k < job.panel; k += WIDTH) {
    Vector total = 0;
    ROLLED for (i64 d = 0; d < job.depth; d++)
      total = multiply_add(total, 0x01010101, *(Vector*)(taps + d * job.panel + k));
    *(Vector*)(start + k) = total * Word(job.signal_bias - BYTE_OFFSET);
  }
#endif
}

#if PACK > 1
static void requantize(const Job& job, const Tiles& t, i64 columns, const i64* biases, i8* bytes) {
  using Wide = V<i64, WIDTH>;
  const i64 scale = job.scale, shift = job.bit_shift, odd = shift > 0, output_bias = job.output_bias;
  const i64 under_half = shift ? (i64(1) << (shift - 1)) - 1 : 0;
  ROLLED for (i64 c = 0; c < columns; c++) {
    const Wide bias = job.lanes == PIXELS ? Wide(biases[c]) : ((const Wide*)biases)[c];
    const i64 step = t.row_step, end = c * t.column_step + t.row_count * step;
    const Word* sums = t.sums;
    ROLLED for (i64 at = c * t.column_step; at < end; at += step) {
      Wide x = __builtin_convertvector(*(const Vector*)(sums + at), Wide) * scale + bias;
      x = ((x + under_half + (x >> shift & odd)) >> shift) + output_bias;
      x = __builtin_elementwise_min(__builtin_elementwise_max(x, Wide(-128)), Wide(127));
      *(V<i8, WIDTH>*)(bytes + at) = __builtin_convertvector(x, V<i8, WIDTH>);
    }
  }
}
#endif

// A unit is a block, for some panels of one group.
STAGE(convolve)(const Job& job, u8* const* buffers, i64 unit, u8* scratch) {
  const i64 panels = ceil_divide(job.filters, job.panel), shares = ceil_divide(panels, job.panels_at_once);
  const i64 group = unit / shares % job.groups, first = unit % shares * job.panels_at_once;
  const Block block(job, unit / shares / job.groups);
  Word *band = (Word*)scratch, *sums = (Word*)(scratch + job.sums_at);
  fill_band(job, (const Element*)buffers[SIGNAL], block, Panel(job, group * panels + first), band);
  const bool is_planar = job.lanes == PIXELS;
  i64 *taps = list_taps(job, scratch), *pixels = (i64*)(scratch + job.pixels_at);
  const i64 count = list_pixels(job, block, 0, block.columns, is_planar ? WIDTH : 1, pixels);
  const i64 plane = ceil_divide(count, STRIP) * STRIP * WIDTH;
  ROLLED for (i64 n = first; n < smaller(first + job.panels_at_once, panels); n++) {
    const Panel panel(job, group * panels + n);
    const Word* start = panel.words(job, buffers);
    const i64 columns = is_planar ? panel.count : ceil_divide(panel.count, WIDTH);
    const Tiles tiles{band, pixels, count, taps, job.depth, start + job.panel, job.panel, start, sums,
                      is_planar ? WIDTH : columns * WIDTH, is_planar ? plane : WIDTH};
    if (is_planar) multiply<WIDTH, 1>(tiles, columns);
    else if (job.lanes == FILTERS) multiply<1, WIDTH>(tiles, columns);
    else multiply<WIDTH, WIDTH, 1>(tiles, 1);
#if PACK > 1
    i8* results = (i8*)(scratch + job.spare_at);
    requantize(job, tiles, columns, panel.biases(job, buffers), results);
#else
    const Word* results = sums;
#endif
    const i64 x = is_planar ? 1 : tiles.row_step;
    const i64 y = is_planar ? ceil_divide(block.columns, WIDTH) * WIDTH : block.columns * x;
    copy((Element*)buffers[OUT] + block.start(job.out) + panel.output(job) * job.out.channel, results,
         {{block.images, job.out.image, block.rows * y},
          {block.rows, job.out.y, y},
          {block.columns, job.out.x, x},
          {panel.count, job.out.channel, is_planar ? plane : 1}});
  }
}
