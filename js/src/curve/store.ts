/** What Python has sent of a loss curve. Every picture of the curve in this page shares it. */

import type { Link } from "../registry";
import { Series } from "./series";

/** Its values are the next buffer. So are its steps, unless they count up from `first`. */
interface Chunk {
  name: string;
  start: number;
  bits: 32 | 64;
  first: number | null;
}

export interface Status {
  state: "waiting" | "running" | "stopped" | "finished";
  step: number;
  total: number | null;
  speed: number | null;
  rate: number | null;
  is_full: boolean;
  /** Why Stop and the slider cannot act now, if they cannot. */
  problem: string | null;
}

export class Store extends EventTarget {
  readonly series = new Map<string, Series>();
  status: Status;
  private isAsking = false;

  constructor(readonly link: Link) {
    super();
    this.status = link.model.get("_status") as Status;
    if (link.model.get("_has_points")) this.askForAll();
    link.listen<{ chunks: Chunk[]; status: Status }>(({ chunks, status }, buffers) => {
      const rest = buffers.values();
      const next = () => aligned(rest.next().value as DataView);
      for (const { name, start, bits, first } of chunks) {
        const ys = bits === 32 ? new Float32Array(next()) : new Float64Array(next());
        const xs = first === null ? new Float64Array(next()) : null;
        this.add(name, start, ys, (index) => xs?.[index] ?? (first as number) + index);
      }
      this.status = status;
      this.dispatchEvent(new Event("change"));
    });
  }

  /** The first and the last step of all series. */
  span(): [number, number] {
    const all = [...this.series.values()].filter((series) => series.length);
    const first = Math.min(...all.map((series) => series.xs[0]));
    const last = Math.max(...all.map((series) => series.xs[series.length - 1]));
    return all.length ? [first, Math.max(last, first + 1)] : [0, 1];
  }

  private add(name: string, ...points: Parameters<Series["add"]>): void {
    const series = this.series.get(name) ?? new Series();
    this.series.set(name, series);
    if (points[0] === 0) this.isAsking = false;
    if (!series.add(...points)) this.askForAll();
  }

  /** This page has missed some points, because it was opened late. */
  private askForAll(): void {
    if (!this.isAsking) this.link.model.send({ resend: true });
    this.isAsking = true;
  }
}

function aligned(view: DataView): ArrayBuffer {
  return view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength) as ArrayBuffer;
}
