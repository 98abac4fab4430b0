/** gpu.js's types and values for Python's arrays. It checks no rank, so that is done here. */

import { Input } from "gpu.js/src/input.js";
import type { Unit, Use } from "./program";
import { count, Failure, type Slot } from "./protocol";

type Read = Extract<Use, { indices: number }>;
export type Value = boolean | number | Input | Float32Array | Value[];

/** Where a parameter is read, in helpers too. */
export function readsOf(unit: Unit, position: number): Read[] {
  const name = unit.parameters[position];
  return followed(unit.uses.flatMap(([used, use]) => (used === name ? [use] : [])));
}

export function followed(uses: Use[]): Read[] {
  return uses.flatMap((use) => ("helper" in use ? readsOf(use.helper, use.position) : [use]));
}

export function typeOf(what: string, { shape, isBoolean }: Slot, reads: Read[]): string {
  const rank = shape.length;
  const wrong = reads.find(({ indices }) => indices !== rank);
  if (!wrong && rank <= 3) return rank ? "Input" : isBoolean ? "Boolean" : "Float";
  // A short last axis can be read whole, as the colours of an image are.
  const width = shape.at(-1) ?? 0;
  if (width >= 2 && width <= 4 && rank <= 4) {
    if (rank === 1 && reads.every(({ indices }) => indices <= 1)) return `Array(${width})`;
    if (reads.every(({ indices }) => indices === rank - 1)) return `Array${rank - 1}D(${width})`;
  }
  const given = `${what} ${rank ? `has ${rank} ${rank > 1 ? "axes" : "axis"}` : "is a number"}`;
  if (!wrong) throw new Failure("type", `${given}, and gpu.js takes at most three indices`);
  const read = `${wrong.indices || "no"} ${wrong.indices > 1 ? "indices" : "index"}`;
  throw new Failure("type", `${given}, but is read with ${read}`, wrong.node.loc?.start);
}

/** gpu.js's `cpu` mode misreads an Input in a helper, so it gets rows: `isFlat` is false. */
export function valueFor(
  type: string,
  shape: number[],
  data: Float32Array,
  isFlat: boolean,
): Value {
  if (!shape.length) return type === "Boolean" ? data[0] !== 0 : data[0];
  const sizes = shape.map((size) => Math.max(size, 1)); // A texture cannot be empty.
  const numbers = data.length ? data : new Float32Array(count(sizes));
  return type === "Input" && isFlat ? new Input(numbers, sizes.reverse()) : rows(numbers, sizes);
}

function rows(data: Float32Array, [length, ...rest]: number[]): Value {
  if (!rest.length) return data;
  const step = count(rest);
  return Array.from({ length }, (_, at) => rows(data.subarray(at * step, (at + 1) * step), rest));
}
