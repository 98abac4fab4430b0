// The gradient of a convolution's filters: the same tiles, with taps for rows and pixels for depth.
// The blocks are dealt into parts, whose sums are added at the end in a fixed order.

// Across pixels, a panel is one filter. Spare lanes may hold anything, so the pieces at the ends
// of rows are summed apart from the full ones.
static void add_planar(const Job& job, Block block, const Element* gradient, Tiles tiles, u8* scratch) {
  Word *totals = tiles.sums, *panel = (Word*)tiles.panel, zeros[WIDTH] = {};
  tiles.sums = (Word*)(scratch + job.spare_at), tiles.start = zeros;
  tiles.panel_step = tiles.row_step = WIDTH;
  const i64 bounds[] = {0, block.columns / WIDTH * WIDTH, block.columns};
  ROLLED for (int n = 0; n < 2; n++) {
    const i64 columns = bounds[n + 1] - bounds[n], row = larger<i64>(columns, WIDTH);
    if (!columns) continue;
    tiles.depth = list_pixels(job, block, bounds[n], bounds[n + 1], WIDTH, (i64*)tiles.offsets);
    if (columns < WIDTH) fill<Word>(panel, tiles.depth * WIDTH, 0);
    copy(panel, gradient + bounds[n] * job.out.x,
         {{block.images, block.rows * row, job.out.image},
          {block.rows, row, job.out.y},
          {columns, 1, job.out.x},
          {1, 0, 0}});
    multiply<WIDTH, WIDTH, 1>(tiles, 1);
    Vector lane;
    UNROLLED for (int i = 0; i < WIDTH; i++) lane[i] = i;
    ROLLED for (i64 d = 0; d < job.depth; d++) {
      Vector sums = lane < Word(columns) ? ((Vector*)tiles.sums)[d] : Vector(0);
      Word total = 0;
      UNROLLED for (int i = 0; i < WIDTH; i++) total += sums[i];
      totals[d] += total;
    }
  }
}

static Word* totals_of(const Job& job, u8* const* buffers, i64 panel, i64 part) {
  return (Word*)(buffers[SHARED_MEMORY] + (panel * job.parts + part) * job.panel_bytes);
}

// A unit is one part of the sums of a panel.
STAGE(correlate)(const Job& job, u8* const* buffers, i64 unit, u8* scratch) {
  const i64 panels = job.groups * ceil_divide(job.filters, job.panel), part = unit / panels;
  const Panel panel(job, unit % panels);
  Word *band = (Word*)scratch, *packed = (Word*)(scratch + job.sums_at);
  Word* totals = totals_of(job, buffers, panel.number, part);
  fill<Word>(totals, job.panel_bytes / sizeof(Word), 0);
  i64 *taps = list_taps(job, scratch), *pixels = (i64*)(scratch + job.pixels_at);
  Tiles tiles{band, taps, job.depth, pixels, 0, packed, job.panel, nullptr, totals, job.panel, WIDTH};
  ROLLED for (i64 n = part * job.blocks / job.parts; n < (part + 1) * job.blocks / job.parts; n++) {
    const Block block(job, n);
    fill_band(job, (const Element*)buffers[SIGNAL], block, panel, band);
    const Element* gradient = (const Element*)buffers[FILTER] + block.start(job.out);
    gradient += panel.output(job) * job.out.channel;
    if (job.lanes == PIXELS) {
      add_planar(job, block, gradient, tiles, scratch);
      continue;
    }
    tiles.depth = list_pixels(job, block, 0, block.columns, 1, pixels);
    if (panel.count % WIDTH) fill<Word>(packed, tiles.depth * job.panel, 0);
    copy(packed, gradient,
         {{block.images, block.rows * block.columns * job.panel, job.out.image},
          {block.rows, block.columns * job.panel, job.out.y},
          {block.columns, job.panel, job.out.x},
          {panel.count, 1, job.out.channel}});
    if (job.lanes == FILTERS) multiply<1, WIDTH>(tiles, ceil_divide(panel.count, WIDTH));
    else multiply<WIDTH, WIDTH, 1>(tiles, 1);
  }
}

// A unit is a panel.
STAGE(unpack)(const Job& job, u8* const* buffers, i64 unit, u8*) {
  const Panel panel(job, unit);
  Word* totals = totals_of(job, buffers, unit, 0);
  const i64 count = ceil_divide(job.depth * job.panel, WIDTH);
  ROLLED for (i64 part = 1; part < job.parts; part++) {
    const Vector* more = (Vector*)totals_of(job, buffers, unit, part);
    ROLLED for (i64 i = 0; i < count; i++) ((Vector*)totals)[i] += more[i];
  }
  copy((Element*)buffers[OUT] + panel.start(job), totals,
       {{panel.count, job.filter.image, 1},
        {job.y.taps, job.filter.y, job.order.y * job.panel},
        {job.x.taps, job.filter.x, job.order.x * job.panel},
        {job.channels, job.filter.channel, job.order.channel * job.panel}});
}
