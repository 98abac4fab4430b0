/**
 * What one page knows of a canvas, however many outputs show it.
 *
 * It draws at most one frame for each refresh of the screen, and tells Python which. Python sends
 * only a few more than that: see `stream.py`.
 */

import type { Connection } from "../connection";
import type { Control } from "./controls";
import { asPng, type Frame, type Head, type Values } from "./frame";

export interface Status {
  state: "idle" | "running" | "paused" | "stopped" | "finished";
  /** Null for a loop of the user's own. */
  animation: { total: number | null; controls?: Control[] } | null;
  problem: string | null;
  /** Python has no frame, rather than one that is still on its way. */
  is_empty?: boolean;
}

interface Message {
  frame?: Head;
  status?: Status;
  values?: Values;
  probe?: number;
}

/** Frames that arrive in a bunch are drawn in turn, unless they have waited for so long. */
const STALE_MS = 100;
const MAX_WAITING = 4;
const SPEED_MS = 1000;
const WARM_UP_MS = 300; // A run's first frames come in a bunch, which says nothing of its speed.

/** It fires "frame" when there is one to paint, and "change" for everything else. */
export class Store extends EventTarget {
  status: Status = { state: "idle", animation: null, problem: null };
  frame?: Frame;
  /** The place that Python last looked up for this page, and the value there. */
  value?: Values[string];
  /** Frames drawn a second, or 0 if that is not known. */
  speed = 0;
  /** The last button pressed, until Python answers. It cannot while it makes a frame. */
  asked?: string;
  private readonly page = Math.random().toString(36).slice(2);
  private waiting: { frame: Frame; since: number }[] = [];
  private isDue = false;
  private counted = { since: 0, frames: 0 };
  private warmAt = 0;
  private pictured?: { frame: Frame; png: string };

  constructor(readonly connection: Connection) {
    super();
    connection.listen<Message>((message, buffers) => this.receive(message, buffers));
    connection.picture = () => this.picture();
    const ended = new AbortController();
    const { signal } = ended;
    const greet = () => this.send({ is_watching: !document.hidden });
    document.addEventListener("visibilitychange", greet, { signal });
    connection.onChange(() => {
      if (connection.hasEnded) ended.abort();
      this.asked = undefined;
      greet();
      this.changed();
    });
    greet();
  }

  /** Whether a run is going on that hears this page. */
  get isOn(): boolean {
    const { state, problem } = this.status;
    return (state === "running" || state === "paused") && !problem && !this.connection.isLost;
  }

  send(message: object): void {
    this.connection.send({ page: this.page, ...message });
  }

  command(command: string): void {
    if (!this.isOn) return;
    this.asked = command;
    this.send({ command });
    this.changed();
  }

  private receive({ frame, status, values, probe }: Message, buffers: DataView[]): void {
    if (frame) {
      // A hidden page draws nothing, but still gets what is sent for the others.
      this.waiting = this.waiting.slice(1 - MAX_WAITING);
      this.waiting.push({ frame: { head: frame, buffers }, since: performance.now() });
      this.drawSoon();
    } else if (probe !== undefined) {
      if (!this.waiting.length && !document.hidden) this.send({ drawn: probe });
    } else {
      if (status && status.state !== this.status.state) [this.speed, this.warmAt] = [0, 0];
      if (status) [this.status, this.asked] = [status, undefined];
      this.value = values ? values[this.page] : this.value;
      this.changed();
    }
  }

  private drawSoon(): void {
    if (this.isDue || !this.waiting.length) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      const now = performance.now();
      while (this.waiting.length > 1 && now - this.waiting[0].since > STALE_MS) {
        this.waiting.shift();
      }
      const [{ frame }] = this.waiting.splice(0, 1);
      [this.frame, this.value] = [frame, frame.head.values[this.page] ?? this.value];
      this.send({ drawn: frame.head.number });
      this.measure(now);
      this.dispatchEvent(new Event("frame"));
      this.drawSoon();
    });
  }

  private measure(now: number): void {
    const { since } = this.counted;
    if (this.warmAt && now > this.warmAt) {
      this.counted.frames++;
      if (now - since < SPEED_MS) return;
      this.speed = (1000 * this.counted.frames) / (now - since);
    }
    this.warmAt ||= now + WARM_UP_MS;
    this.counted = { since: now, frames: 0 };
  }

  private picture(): Record<string, string> | null {
    const frame = this.waiting.at(-1)?.frame ?? this.frame;
    if (!frame) return null;
    if (this.pictured?.frame !== frame) this.pictured = { frame, png: asPng(frame) };
    return { "image/png": this.pictured.png, "text/plain": frame.head.text };
  }

  private changed(): void {
    this.dispatchEvent(new Event("change"));
  }
}
