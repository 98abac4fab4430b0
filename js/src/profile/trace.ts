/** One warp's requests, the stretches between its barriers, and where its lanes fall in memory. */

export const WARP = 32;
export const ROW_BYTES = 128; // Four sectors, or each bank once.
export const SECTOR_BYTES = 32;
export const BANK_BYTES = 4;

export interface Layout {
  name: string;
  memory: "global" | "shared";
  item_bytes: number;
  inner: number[] | null;
}

export interface Step {
  line: number;
  kind: "load" | "store" | "atomic" | "barrier";
  width: number;
  cost: number;
  excess: number;
  mask: number;
  arrays: number[];
  offsets: number[];
}

export interface Trace {
  steps: Step[];
  is_complete: boolean;
}

/** The requests up to a barrier, whose line is `end`, or up to the end of the trace. */
export interface Phase {
  requests: Step[];
  end?: number;
}

export interface Touch {
  lane: number;
  array: number;
  offset: number;
}

export function phases(steps: Step[]): Phase[] {
  const found: Phase[] = [{ requests: [] }];
  for (const step of steps) {
    const last = found[found.length - 1];
    if (step.kind !== "barrier") last.requests.push(step);
    else {
      last.end = step.line;
      found.push({ requests: [] });
    }
  }
  return found;
}

export function touches({ mask, arrays, offsets }: Step): Touch[] {
  const lanes = [...Array(WARP).keys()].filter((lane) => (mask >>> lane) & 1);
  return lanes.map((lane, at) => ({ lane, array: arrays[at] ?? arrays[0], offset: offsets[at] }));
}

export function grouped<T>(items: T[], key: (item: T) => string | number): T[][] {
  const groups = new Map<string | number, T[]>();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return [...groups.values()];
}

export function bank(offset: number): number {
  return Math.floor((offset % ROW_BYTES) / BANK_BYTES);
}

/** The lanes of a shared request that wait for a bank. Wide ones go by half or quarter warps. */
export function conflicting(step: Step): Set<number> {
  const together = ROW_BYTES / Math.max(step.width, BANK_BYTES);
  const word = ({ lane, array, offset }: Touch) =>
    step.kind === "atomic" ? lane : `${array} ${Math.floor(offset / BANK_BYTES)}`;
  const rivals = grouped(
    touches(step),
    (t) => `${Math.floor(t.lane / together)} ${bank(t.offset)}`,
  );
  const waiting = rivals.filter((group) => grouped(group, word).length > 1);
  return new Set(waiting.flat().map(({ lane }) => lane));
}

export function element({ name, item_bytes, inner }: Layout, offset: number, width: number) {
  if (!inner) return name;
  let [index, indices] = [Math.floor(offset / (item_bytes || width)), ""];
  for (const length of [...inner].reverse()) {
    [index, indices] = [Math.floor(index / length), `[${index % length}]${indices}`];
  }
  return `${name}[${index}]${indices}`;
}

/** A thread or a block by its indices, without the axes that the launch does not use. */
export function position(number: number, [x, y, z]: number[]): string {
  const indices = [number % x, Math.floor(number / x) % y, Math.floor(number / (x * y))];
  return y * z > 1 ? `(${indices.slice(0, z > 1 ? 3 : 2).join(", ")})` : `${number}`;
}
