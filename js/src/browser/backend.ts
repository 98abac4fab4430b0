/** What the two modes share: their interface, and changes to gpu.js's translation. */

import type {
  CallExpression,
  DoWhileStatement,
  ForStatement,
  ReturnStatement,
  WhileStatement,
} from "acorn";
import { Failure } from "./protocol";
import { memberOfThis } from "./syntax";
import type { Value } from "./values";

export const MAX_STEPS = 100_000_000; // Of all loops together, in one thread.
export const TOO_MANY_STEPS =
  `a thread's loops took more than ${MAX_STEPS.toLocaleString("en")} steps, which is the most ` +
  "on the browser device. Does each loop end?";

/** A kernel for gpu.js. Each of its `functions` follows those that it calls; `maps` name some. */
export interface Plan {
  source: string;
  functions: { name: string; source: string }[];
  maps: string[];
  isImage: boolean;
  isIntegerOnly: boolean; // Whether it computes numbers, not colours, from integers alone.
  sharesArrays: boolean; // Whether it may change a small array that has two names.
  output: number[]; // Three sizes, none zero.
  argumentTypes: string[];
  constants: Record<string, Value>;
  constantTypes: Record<string, string>;
}

/** Only the `cpu` mode would give what JavaScript means. The message says why. */
export class Inexact extends Error {}

export interface Built {
  source: string;
  widths: number[]; // Numbers for each thread: in the result, then in each map.
  /** Fills `results`, which are in the order of `widths`. */
  run(values: Value[], results: Float32Array[]): void;
  /** Does the last run so many times more, with no copies. */
  repeat(times: number): void;
  destroy(): void;
}

export interface Backend {
  mode: string;
  renderer: string;
  isFlat: boolean;
  isLost(): boolean;
  build(plan: Plan, values: Value[]): Built;
}

export function settingsOf(plan: Plan): object {
  const { functions, maps, output, argumentTypes, constants, constantTypes } = plan;
  const subKernels = maps.map((map) => ({ ...functions.find(({ name }) => name === map) }));
  const helpers = functions.filter(({ name }) => !maps.includes(name));
  return {
    ...{ output, argumentTypes, constants, constantTypes },
    functions: helpers.map(({ source }) => source),
    subKernels: maps.length ? subKernels : null,
  };
}

/** The types of the result and of the maps, once all has been translated. */
export function resultTypes({ functionMap }: GpuJs.Builder, plan: Plan): string[] {
  return ["kernel", ...plan.maps].map((name, at) => {
    const type = !at && plan.isImage ? "Array(4)" : functionMap[name].returnType;
    if (type && /^(Number|Float|(Literal)?Integer|Array\([234]\))$/.test(type)) return type;
    const what = at ? "each of the maps" : "a kernel that calls no `this.color`";
    throw new Failure("compile", `in gpu.js, ${what} must return a number, or 2 to 4 of them`);
  });
}

export function widthOf(type: string): number {
  return Number(/\d/.exec(type)?.[0] ?? 1);
}

/**
 * gpu.js ends a loop at its cap with no word, and its `continue` skips a loop's update. Here loops
 * stay loops, and each step starts with the code `step`. Errors get their line, too.
 */
export function corrected(Base: typeof GpuJs.FunctionNode, plan: Plan, step: string) {
  abstract class Corrected extends Base {
    astForStatement({ init, test, update, body }: ForStatement, out: string[]): string[] {
      out.push(`{${this.code(init)};\n`); // First, since it settles the types of its variables.
      out.push(`for (; ${this.code(test)}; ${this.code(update)})`, this.loopBody(body), "}\n");
      return out;
    }

    astWhileStatement({ test, body }: WhileStatement, out: string[]): string[] {
      out.push(`while (${this.code(test)})`, this.loopBody(body));
      return out;
    }

    astDoWhileStatement({ test, body }: DoWhileStatement, out: string[]): string[] {
      out.push("do", this.loopBody(body), `while (${this.code(test)});\n`);
      return out;
    }

    override astReturnStatement(ast: ReturnStatement, out: string[]): string[] {
      if (!(plan.isImage && this.isRootKernel)) return super.astReturnStatement(ast, out);
      out.push(`${this.code(ast.argument)};`, this.bareReturn());
      return out;
    }

    override astCallExpression(ast: CallExpression, out: string[]): string[] {
      if (memberOfThis(ast.callee) !== "color") return super.astCallExpression(ast, out);
      out.push(this.colorCall(ast.arguments.map((part) => this.code(part))));
      return out;
    }

    override astGeneric(ast: GpuJs.Ast, out: string[]): string[] {
      try {
        return super.astGeneric(ast, out);
      } catch (error) {
        if (error instanceof Failure && error.position) throw error;
        throw this.astErrorOutput((error as Error).message.replace(/^gpu.js: /, ""), ast);
      }
    }

    override astErrorOutput(message: string, ast?: GpuJs.Ast): Error {
      const line = ast?.loc?.start.line;
      return new Failure("compile", `gpu.js: ${message}`, line ? { line } : undefined);
    }

    abstract bareReturn(): string;
    abstract colorCall(parts: string[]): string;

    code(ast: GpuJs.Ast | null | undefined): string {
      const out: string[] = [];
      if (ast) this.astGeneric(ast, out);
      return out.join("");
    }

    loopBody(body: GpuJs.Ast): string {
      return ` {\n${step}\n${this.code(body)}}\n`;
    }
  }
  return Corrected;
}
