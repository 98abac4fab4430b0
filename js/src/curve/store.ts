/** What Python has sent of a loss curve. Every picture of the curve in this page shares it. */

import type { Connection } from "../connection";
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
  /** The last that Python has heard from a slider. */
  asked_rate: number | null;
  has_optimizer: boolean;
  is_full: boolean;
  /** Whether the cell that feeds it is still running. Python draws its picture when that ends. */
  is_in_cell: boolean;
  /** Why Stop and the slider cannot act now, if they cannot. */
  problem: string | null;
}

/** How the user has chosen to see the curve. */
export interface Settings {
  isLog: boolean;
  smoothing: number;
  hidden: Set<string>;
  /** The steps that are zoomed in on. */
  range: [number, number] | null;
}

export class Store extends EventTarget {
  readonly series = new Map<string, Series>();
  readonly settings: Settings;
  status: Status;
  /** When Python last sent anything, by `performance.now`. */
  heardAt = performance.now();
  hasHeard = false;
  private isAsking = false;

  constructor(readonly connection: Connection) {
    super();
    this.status = connection.model.get("_status") as Status;
    const isLog = connection.model.get("_log_scale") as boolean;
    this.settings = { isLog, smoothing: 0, hidden: new Set(), range: null };
    if (connection.model.get("_has_points")) this.askForAll();
    connection.onChange(() => {
      this.isAsking = false;
      if (!connection.isLost) this.askForAll();
      this.changed();
    });
    connection.listen<{ chunks: Chunk[]; status: Status }>(({ chunks, status }, buffers) => {
      const rest = buffers.values();
      const next = () => aligned(rest.next().value as DataView);
      for (const { name, start, bits, first } of chunks) {
        const ys = bits === 32 ? new Float32Array(next()) : new Float64Array(next());
        const xs = first === null ? new Float64Array(next()) : null;
        this.add(name, start, ys, (index) => xs?.[index] ?? (first as number) + index);
      }
      [this.status, this.heardAt, this.hasHeard] = [status, performance.now(), true];
      this.changed();
    });
  }

  changed(): void {
    this.dispatchEvent(new Event("change"));
  }

  /** Whether the page shows something other than the picture that Python last drew. */
  isAheadOfPython(): boolean {
    const { isLog, smoothing, hidden, range } = this.settings;
    const isAdjusted =
      isLog !== this.connection.model.get("_log_scale") || smoothing || hidden.size || range;
    const isFed = this.status.state === "running" || this.status.is_in_cell;
    const hasPoints = [...this.series.values()].every(({ length }) => length);
    return Boolean(this.series.size && hasPoints && (isFed || isAdjusted));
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

  /** This page has missed some points, because it was opened late or cut off. */
  private askForAll(): void {
    if (!this.isAsking) this.connection.send({ resend: true });
    this.isAsking = true;
  }
}

function aligned(view: DataView): ArrayBuffer {
  return view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength) as ArrayBuffer;
}
