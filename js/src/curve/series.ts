/** All the points of one series, and the few of them that a plot needs. */

const BLOCK = 256;

/** Some neighbouring points: where their finite extremes are, and their sum. */
interface Summary {
  low: number;
  high: number;
  sum: number;
  count: number;
  bad: number;
}

export interface Picture {
  xs: number[];
  ys: (number | null)[];
  middles: number[];
  means: number[];
}

export class Series {
  length = 0;
  firstBad = -1;
  xs = new Float64Array(BLOCK);
  ys = new Float64Array(BLOCK);
  private blocks: Summary[] = [];

  /** Takes the points from number `start` on. False if earlier ones are missing. */
  add(start: number, ys: ArrayLike<number>, x: (index: number) => number): boolean {
    if (start > this.length) return false;
    const end = start + ys.length;
    if (end > this.xs.length) [this.xs, this.ys] = [grown(this.xs, end), grown(this.ys, end)];
    for (; this.length < end; this.length++) {
      const y = ys[this.length - start];
      this.xs[this.length] = x(this.length - start);
      this.ys[this.length] = y;
      if (this.firstBad < 0 && !Number.isFinite(y)) this.firstBad = this.length;
    }
    for (let at = this.blocks.length * BLOCK; at + BLOCK <= this.length; at += BLOCK) {
      this.blocks.push(this.summary(at, at + BLOCK));
    }
    return true;
  }

  /** The number of the first point at or after `x`. */
  find(x: number): number {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.xs[middle] < x) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The lowest and highest point of each bucket, so that no spike is lost. A null is a gap. */
  decimate(from: number, to: number, buckets: number): Picture {
    const picture: Picture = { xs: [], ys: [], middles: [], means: [] };
    const start = Math.max(this.find(from) - 1, 0);
    const end = Math.min(this.find(to) + 1, this.length);
    const size = Math.ceil((end - start) / buckets);
    for (let at = start; at < end; at += size) {
      const stop = Math.min(at + size, end);
      const { low, high, sum, count, bad } = this.summary(at, stop);
      const ends = [at === start ? at : -1, stop === end ? end - 1 : -1];
      for (const index of [...new Set([low, high, bad, ...ends])].sort((a, b) => a - b)) {
        if (index < 0) continue;
        picture.xs.push(this.xs[index]);
        picture.ys.push(Number.isFinite(this.ys[index]) ? this.ys[index] : null);
      }
      if (count) {
        picture.middles.push(this.xs[(at + stop - 1) >> 1]);
        picture.means.push(sum / count);
      }
    }
    return picture;
  }

  private summary(start: number, end: number): Summary {
    const { ys } = this;
    let [low, high, sum, count, bad] = [-1, -1, 0, 0, -1];
    for (let at = start; at < end; ) {
      const block = at % BLOCK === 0 && at + BLOCK <= end ? this.blocks[at / BLOCK] : undefined;
      const isFine = block ? block.count > 0 : Number.isFinite(ys[at]);
      if (isFine) {
        const lowest = block ? block.low : at;
        const highest = block ? block.high : at;
        if (low < 0 || ys[lowest] < ys[low]) low = lowest;
        if (high < 0 || ys[highest] > ys[high]) high = highest;
        sum += block ? block.sum : ys[at];
        count += block ? block.count : 1;
      }
      if (bad < 0) bad = block ? block.bad : isFine ? -1 : at;
      at += block ? BLOCK : 1;
    }
    return { low, high, sum, count, bad };
  }
}

/** An exponential moving average, with no bias at its start. */
export function smoothed(values: number[], weight: number): number[] {
  let [sum, total] = [0, 0];
  return values.map((value) => {
    sum = weight * sum + value;
    total = weight * total + 1;
    return sum / total;
  });
}

function grown(array: Float64Array, minLength: number): Float64Array<ArrayBuffer> {
  const larger = new Float64Array(Math.max(minLength, 2 * array.length));
  larger.set(array);
  return larger;
}
