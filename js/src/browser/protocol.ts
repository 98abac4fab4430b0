/** What Python asks of gpu.js, and the answers. Numbers travel beside them, as float32. */

/** An argument or a constant. Its numbers follow those of the one before. */
export interface Slot {
  shape: number[];
  isBoolean: boolean;
  isInteger: boolean; // Whether Python had it as integers or booleans.
}

export interface Call {
  text: string;
  kernel: string;
  constants: (Slot & { name: string })[];
  constantsDigest: string;
  arguments: Slot[];
  output: number[];
  maps: string[];
}

export type Request =
  | { action: "describe" }
  | { action: "parse"; text: string; constants: string[] }
  | ({ action: "run" | "time" | "translate" } & Call);

export interface Answer {
  reply: Record<string, unknown>;
  data: Uint8Array<ArrayBuffer>;
}

export interface Position {
  line: number;
  column?: number; // From 0.
}

/** Python has an exception for each kind. */
export class Failure extends Error {
  constructor(
    readonly kind: "compile" | "type" | "value" | "out-of-bounds" | "crash" | "device",
    message: string,
    readonly position?: Position,
  ) {
    super(message);
  }
}

export function count(shape: number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}
