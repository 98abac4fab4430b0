/** From a call of Python's to what gpu.js needs to build its kernel. */

import type { Plan } from "./backend";
import { printed } from "./printing";
import { isFunction, Program, type Unit } from "./program";
import { type Call, count, Failure, type Slot } from "./protocol";
import { followed, readsOf, typeOf, type Value, valueFor } from "./values";

/** The rank that each parameter seems to have. */
export function guessedRanks(kernel: Unit): number[] {
  return kernel.parameters.map((_, at) => readsOf(kernel, at)[0]?.indices ?? 0);
}

export function planned(call: Call, data: Float32Array, isFlat: boolean): Plan {
  const names = call.constants.map(({ name }) => name);
  const { kernels, text } = new Program(call.text, names);
  const kernel = kernels.find(({ name }) => name === call.kernel) as Unit;
  const units = [...kernel.reached()];
  const helpers = units.filter((unit) => unit !== kernel && isFunction(unit.node));
  const functions = helpers.map((unit) => ({ name: unit.id, source: printed(unit, text) }));
  const isImage = units.some(({ setsColor }) => setsColor);
  if (isImage && call.output.length !== 2)
    throw new Failure("value", `${kernel.name} makes an image, so its output must be [x, y]`);
  const slots = [...call.constants, ...call.arguments];
  const hasFractions = slots.some((slot) => !slot.isInteger) || units.some((x) => x.hasFractions);
  // gpu.js adds its generator only if the kernel's own text names it.
  const random = text.includes("random") ? " /* Math.random() */" : "";
  return {
    source: printed(kernel, text) + random,
    functions,
    maps: call.maps.map((name) => mapped(name, helpers, kernel).id),
    isImage,
    isIntegerOnly: !(isImage || hasFractions),
    sharesArrays: units.some((unit) => unit.changesSharedArray),
    output: [0, 1, 2].map((axis) => call.output[axis] || 1),
    argumentTypes: call.arguments.map((slot, at) =>
      typeOf(`${kernel.name}: \`${kernel.parameters[at]}\``, slot, readsOf(kernel, at)),
    ),
    ...constantsOf(call, units, data, isFlat),
  };
}

export function argumentsOf(call: Call, types: string[], data: Float32Array, isFlat: boolean) {
  const parts = split([...call.constants, ...call.arguments], data).slice(call.constants.length);
  return call.arguments.map(({ shape }, at) => valueFor(types[at], shape, parts[at], isFlat));
}

function constantsOf(call: Call, units: Unit[], data: Float32Array, isFlat: boolean) {
  const constants: Record<string, Value> = {};
  const constantTypes: Record<string, string> = {};
  for (const [at, numbers] of split(call.constants, data).entries()) {
    const { name, shape } = call.constants[at];
    const uses = units.flatMap((unit) => unit.constantUses.filter(([used]) => used === name));
    if (!uses.length) continue;
    const reads = followed(uses.flatMap(([, use]) => use ?? []));
    constantTypes[name] = typeOf(`the constant \`${name}\``, call.constants[at], reads);
    constants[name] = valueFor(constantTypes[name], shape, numbers.slice(), isFlat);
  }
  return { constants, constantTypes };
}

function split(slots: Slot[], data: Float32Array): Float32Array[] {
  let end = 0;
  return slots.map(({ shape }) => {
    end += count(shape);
    return data.subarray(end - count(shape), end);
  });
}

function mapped(name: string, helpers: Unit[], kernel: Unit): Unit {
  const found = helpers.filter((unit) => unit.name === name);
  if (found.length === 1) return found[0];
  const known = helpers.map((unit) => unit.name).join(", ") || "none";
  const problem = `${found.length ? "several helpers" : "no helper"} named \`${name}\``;
  throw new Failure("value", `${kernel.name} calls ${problem}; its helpers are ${known}`);
}
