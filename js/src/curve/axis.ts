/** The scale of values. uPlot's own has no ticks above 1e32, and hangs on a log scale near 1e-30. */

const [LARGEST, SMALLEST] = [1e300, 1e-300];
const NARROWEST = 1e-3; // As a share of the values, so that labels stay short and differ.
const [MARGIN, MAX_TICKS] = [0.04, 7];

export class Axis {
  private readonly low: number;
  private readonly high: number;

  constructor(
    values: (number | null)[],
    private readonly isLog: boolean,
  ) {
    const heights = values.flatMap((value) => this.height(value) ?? []);
    const low = heights.length ? heights.reduce((a, b) => Math.min(a, b)) : 0;
    const high = heights.length ? heights.reduce((a, b) => Math.max(a, b)) : 1;
    const size = isLog ? 1 : Math.max(-low, high) || 1;
    const minSpan = Math.max(low === high ? size : size * NARROWEST, SMALLEST);
    const half = Math.max(high - low, minSpan) * (0.5 + MARGIN);
    [this.low, this.high] = [(low + high) / 2 - half, (low + high) / 2 + half];
  }

  /** From 0 at the bottom to 1 at the top. Null is a gap. */
  place(value: number | null): number | null {
    const height = this.height(value);
    return height === null ? null : (height - this.low) / (this.high - this.low);
  }

  ticks(): number[] {
    const { low, high } = this;
    if (!this.isLog) return roundNumbers(low, high, MAX_TICKS);
    if (high - low < 1) return roundNumbers(10 ** low, Math.min(10 ** high, LARGEST), MAX_TICKS);
    const factors = high - low < 2.5 ? [1, 2, 5] : [1];
    return roundNumbers(Math.floor(low), high, MAX_TICKS, 1)
      .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
      .filter((value) => Math.log10(value) >= low && Math.log10(value) <= high);
  }

  private height(value: number | null): number | null {
    if (value === null) return null;
    const height = this.isLog ? Math.log10(value) : value;
    return Number.isFinite(height) ? Math.max(-LARGEST, Math.min(height, LARGEST)) : null;
  }
}

/** The multiples of 1, 2 or 5 times a power of ten that split a range into at most `parts`. */
export function roundNumbers(from: number, to: number, parts: number, minGap = 0): number[] {
  const rough = Math.max((to - from) / parts, minGap, SMALLEST);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const gap = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  const first = Math.ceil(from / gap);
  return Array.from({ length: Math.floor(to / gap) - first + 1 }, (_, at) => (first + at) * gap);
}
