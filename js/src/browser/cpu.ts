/** gpu.js's `cpu` mode, for a browser with no WebGL 2. */

import type { MemberExpression } from "acorn";
import { CPUFunctionNode } from "gpu.js/src/backend/cpu/function-node.js";
import { CPUKernel } from "gpu.js/src/backend/cpu/kernel.js";
import { FunctionBuilder } from "gpu.js/src/backend/function-builder.js";
import {
  type Backend,
  type Built,
  corrected,
  MAX_STEPS,
  type Plan,
  resultTypes,
  settingsOf,
  TOO_MANY_STEPS,
  widthOf,
} from "./backend";
import { Failure } from "./protocol";
import type { Value } from "./values";

const DECLARATIONS = `let gnSteps, gnResult;
const gnColor = (r, g, b, a = 1) => { gnResult = [r, g, b, a]; };`;

export const cpu: Backend = {
  mode: "cpu",
  renderer: "",
  isFlat: false,
  isLost: () => false,
  build: (plan, values) => new Script(plan, values),
};

class Kernel extends CPUKernel {
  translated = "";
  widths: number[] = [];
  results: Float32Array[] = [];

  constructor(readonly plan: Plan) {
    const asRows = (type: string) => (type === "Input" ? "Array" : type);
    const constants = Object.entries(plan.constantTypes).map(([key, type]) => [key, asRows(type)]);
    super(plan.source, {
      ...settingsOf(plan),
      argumentTypes: plan.argumentTypes.map(asRows),
      constantTypes: Object.fromEntries(constants),
      injectedNative: DECLARATIONS,
      returnType: "Number",
      canvas: {},
      context: {},
    });
  }

  override translateSource(): void {
    [this.leadingReturnStatement, this.followingReturnStatement] = ["gnResult = ", ""];
    const builder = FunctionBuilder.fromKernel(this, translator(this.plan));
    this.translatedSources = builder.getPrototypes("kernel");
    this.translated = this.translatedSources.join("\n");
    this.widths = resultTypes(builder, this.plan).map(widthOf);
  }

  /** The generated code calls it at the end of each thread. */
  store(...values: (number | number[])[]): void {
    const [{ x, y, z }, [across, down]] = [this.thread, this.plan.output];
    const index = x + across * (y + down * z);
    for (const [at, value] of values.entries()) {
      const start = index * this.widths[at];
      if (typeof value === "object") this.results[at].set(value, start);
      else this.results[at].fill(value, start, start + this.widths[at]);
    }
  }

  /** The generated code calls it, too. */
  stop(): never {
    throw new Failure("crash", TOO_MANY_STEPS);
  }
}

function translator(plan: Plan): typeof GpuJs.FunctionNode {
  const results = ["gnResult", ...plan.maps.map((name) => `subKernelResult_${name}`)];
  const step = `if (++gnSteps > ${MAX_STEPS}) _this.stop();`;
  const start = `${results.join(" = ")} = NaN; gnSteps = ${plan.isImage ? "gnResult = " : ""}0;\n`;
  const indices = new Set<unknown>();
  return class extends corrected(CPUFunctionNode, plan, step) {
    override astFunction(ast: GpuJs.Ast, out: string[]): string[] {
      if (this.isRootKernel) out.push(start);
      super.astFunction(ast, out);
      if (this.isRootKernel) out.push(`_this.store(${results.join(", ")});`);
      return out;
    }

    /** An index truncates. */
    override astMemberExpression(ast: MemberExpression, out: string[]): string[] {
      for (let part: GpuJs.Ast = ast; part.type === "MemberExpression"; part = part.object)
        if (part.computed) indices.add(part.property);
      return super.astMemberExpression(ast, out);
    }

    override astGeneric(ast: GpuJs.Ast, out: string[]): string[] {
      if (!indices.has(ast)) return super.astGeneric(ast, out);
      out.push("Math.trunc(", ...super.astGeneric(ast, []), ")");
      return out;
    }

    override colorCall(parts: string[]): string {
      return `gnColor(${parts.join(", ")})`;
    }

    override bareReturn(): string {
      return "break kernelBody;";
    }
  };
}

class Script implements Built {
  readonly source: string;
  readonly widths: number[];
  private readonly kernel: Kernel;

  constructor(
    plan: Plan,
    private values: Value[],
  ) {
    this.kernel = new Kernel(plan);
    try {
      this.kernel.build(...values);
    } catch (error) {
      if (error instanceof Failure) throw error;
      throw new Failure("compile", `gpu.js: ${(error as Error).message}`);
    }
    [this.source, this.widths] = [this.kernel.translated, this.kernel.widths];
  }

  run(values: Value[], results: Float32Array[]): void {
    [this.values, this.kernel.results] = [values, results];
    this.repeat(1);
  }

  repeat(times: number): void {
    try {
      for (let done = 0; done < times; done++) this.kernel.run(...this.values);
    } catch (error) {
      if (error instanceof Failure) throw error;
      if (error instanceof TypeError && error.message.includes("undefined"))
        throw new Failure("out-of-bounds", "the kernel read a row that its array does not have");
      throw new Failure("crash", `${error}`);
    }
  }

  destroy(): void {
    [this.values, this.kernel.results] = [[], []];
  }
}
