/** Answers Python's requests with gpu.js. Each request is whole, so any page can take any. */

import { isSoftware } from "../renderer";
import { type Backend, type Built, Inexact } from "./backend";
import { cpu } from "./cpu";
import { argumentsOf, guessedRanks, planned } from "./plan";
import { Program } from "./program";
import { type Answer, type Call, count, Failure, type Request } from "./protocol";
import { webGl } from "./webgl";

const MAX_KEPT = 16;
const MAX_NUMBERS_KEPT = 1 << 22; // A kernel holds copies of its arguments and results.
const LOST =
  "the browser took WebGL away during the call, as it does when a kernel runs for too long or " +
  "needs too much memory. The next call starts afresh.";

type Entry = { built: Built; types: string[]; isImage: boolean };
type Outcome = [reply: Record<string, unknown>, results?: Float32Array<ArrayBuffer>];

let current: Backend | undefined;
const kept = new Map<string, Entry>(); // The last used comes last.

export function answer(request: Request, data: Uint8Array): Answer {
  if (!current || current.isLost()) {
    kept.clear();
    current = webGl() ?? cpu;
  }
  try {
    const numbers = new Float32Array(data.buffer, data.byteOffset, data.length / 4);
    const [reply, results] = actExactly(current, request, numbers);
    if (current.isLost()) throw new Error();
    return { reply, data: new Uint8Array(results?.buffer ?? new ArrayBuffer()) };
  } catch (error) {
    const known = error instanceof Failure ? error : new Failure("device", `${error}`);
    const { kind, message, position } = current.isLost() ? new Failure("device", LOST) : known;
    return { reply: { failure: { kind, message, ...position } }, data: new Uint8Array() };
  }
}

/** The reply says where it ran. */
function actExactly(backend: Backend, request: Request, data: Float32Array, why?: string): Outcome {
  const { mode, renderer } = backend;
  try {
    const [reply, results] = act(backend, request, data);
    return [
      { ...reply, place: { mode, renderer, isSoftware: isSoftware(renderer), why } },
      results,
    ];
  } catch (error) {
    if (!(error instanceof Inexact)) throw error;
    return actExactly(cpu, request, data, error.message);
  }
}

function act(backend: Backend, request: Request, data: Float32Array): Outcome {
  if (request.action === "describe") return [{}];
  if (request.action === "parse") {
    const { kernels } = new Program(request.text, request.constants);
    const described = kernels.map((x) => [x.name, x.parameters, guessedRanks(x)]);
    return [{ kernels: described }];
  }
  const { action, ...call } = request;
  const key = JSON.stringify([backend.mode, call]);
  const entry = kept.get(key) ?? build(backend, call, data);
  kept.delete(key);
  try {
    return launch(backend, entry, request, data);
  } finally {
    if (data.length + count(call.output) > MAX_NUMBERS_KEPT) entry.built.destroy();
    else keep(key, entry);
  }
}

function build(backend: Backend, call: Call, data: Float32Array): Entry {
  const plan = planned(call, data, backend.isFlat);
  const values = argumentsOf(call, plan.argumentTypes, data, backend.isFlat);
  return { built: backend.build(plan, values), types: plan.argumentTypes, isImage: plan.isImage };
}

function keep(key: string, entry: Entry): void {
  kept.set(key, entry);
  for (const [oldKey, { built }] of [...kept].slice(0, -MAX_KEPT)) {
    built.destroy();
    kept.delete(oldKey);
  }
}

function launch(
  { isFlat }: Backend,
  { built, types, isImage }: Entry,
  call: Call & { action: string },
  data: Float32Array,
): Outcome {
  const reply = { source: built.source, widths: built.widths, isImage, seconds: [0] };
  const threads = count(call.output);
  if (call.action === "translate" || !threads) return [reply];
  const all = new Float32Array(built.widths.reduce((sum, width) => sum + threads * width, 0));
  let end = 0;
  const results = built.widths.map((width) => {
    end += threads * width;
    return all.subarray(end - threads * width, end);
  });
  built.run(argumentsOf(call, types, data, isFlat), results);
  return call.action === "time" ? [{ ...reply, seconds: timed(built) }] : [reply, all];
}

/** A browser's clock is coarse, so each sample is a batch of runs that takes a few milliseconds. */
function timed(built: Built): number[] {
  const [seconds, deadline]: [number[], number] = [[], performance.now() + 200];
  for (let batch = 1; seconds.length < 3 || performance.now() < deadline; ) {
    const start = performance.now();
    built.repeat(batch);
    const took = performance.now() - start;
    if (took < 4) batch *= 2;
    else seconds.push(took / batch / 1000);
  }
  return seconds;
}
