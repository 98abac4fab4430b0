/** gpu.js's `webgl2` mode, with float32 results of any width, and with every failure noticed. */

import { FunctionBuilder } from "gpu.js/src/backend/function-builder.js";
import { WebGL2Kernel } from "gpu.js/src/backend/web-gl2/kernel.js";
import {
  type Backend,
  type Built,
  Inexact,
  MAX_STEPS,
  type Plan,
  resultTypes,
  settingsOf,
  TOO_MANY_STEPS,
  widthOf,
} from "./backend";
import { declarations, GAVE_UP } from "./glsl";
import { count, Failure } from "./protocol";
import { glslType, translator } from "./translator";
import type { Value } from "./values";

// What a thread gives if it took too many steps, gave up, or had its loops ended by the driver.
// Not NaN, whose bits may change.
const [CAPPED, INEXACT, LOOP_ABORTED] = [-3.2109876e38, -3.1098765e38, -3.0987654e38].map(
  Math.fround,
);
// Mesa's llvmpipe allows a shader 65,535 steps, and from then on silently ends each loop after one.
// So a last loop of two steps tells. `int(vTexCoord.s)` is 0, and keeps it from being unrolled.
const CHECK_LOOPS = `if (gnSteps > 0) {
  int gnLastSteps = 0;
  while (gnLastSteps < 2 + int(vTexCoord.s)) gnLastSteps++;
  if (gnLastSteps < 2) data0 = vec4(${LOOP_ABORTED});
}`;
const PIXELS_PER_READ = 1 << 20;

export function webGl(): Backend | null {
  if (typeof OffscreenCanvas === "undefined") return null;
  const options = { depth: false, antialias: false, powerPreference: "high-performance" } as const;
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2", options);
  if (!gl?.getExtension("EXT_color_buffer_float") || !WebGL2Kernel.isSupported) return null;
  const names = gl.getExtension("WEBGL_debug_renderer_info");
  return {
    mode: "webgl2",
    renderer: `${gl.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER)}`,
    isFlat: true,
    isLost: () => gl.isContextLost(),
    build: (plan, values) => new Shader(gl, plan, values),
  };
}

class Kernel extends WebGL2Kernel {
  types: string[] = [];

  constructor(
    context: WebGL2RenderingContext,
    readonly plan: Plan,
  ) {
    // gpu.js would give a real canvas the size of the result, though nothing is drawn on it.
    const fixed = { canvas: {}, precision: "single", tactic: "precision" };
    const injectedNative = declarations(plan.isIntegerOnly);
    super(plan.source, { ...settingsOf(plan), ...fixed, context, injectedNative });
  }

  override translateSource(): void {
    const { plan } = this;
    const builder = FunctionBuilder.fromKernel(this, translator(plan));
    builder.getPrototypes("kernel"); // Its order can put a helper before one that it calls.
    const names = [...plan.functions.map(({ name }) => name), "kernel"];
    this.translatedSource = names.map((name) => builder.functionMap[name]).join("\n");
    this.types = resultTypes(builder, this.plan);
    this.returnType = this.types.length > 1 || widthOf(this.types[0]) > 1 ? "Array(4)" : "Number";
  }

  /** Threads are numbered row by row, so a texture of any shape will do. */
  checkTextureSize(): void {
    const maxSide = this.context.getParameter(this.context.MAX_TEXTURE_SIZE);
    if (Math.max(...this.texSize) <= maxSide) return;
    this.texSize = [maxSide, Math.ceil(count(this.plan.output) / maxSide)];
    if (this.texSize[1] > maxSide)
      throw new Failure(
        "device",
        `this browser runs at most ${maxSide} x ${maxSide} threads at once`,
      );
  }

  updateMaxTexSize(): void {
    this.maxTexSize = this.texSize;
  }

  /** gpu.js's own gives every map the type of the kernel's result. */
  getKernelString(): string {
    const lines = this.variables().map((name, at) => {
      const type = glslType(this.types[at]);
      return `${type} ${name} = ${type}(NaN); layout(location = ${at}) out vec4 data${at};\n`;
    });
    return lines.join("") + this.translatedSource;
  }

  getMainResultString(): string {
    const stores = this.variables().map(
      (name, at) => `data${at} = vec4(${name}${", 0".repeat(4 - widthOf(this.types[at]))});`,
    );
    return [
      "threadId = indexTo3D(index, uOutputDim); actualColor = vec4(0); kernel();",
      this.plan.isImage ? "kernelResult = actualColor;" : "",
      ...stores,
      `if (gnSteps > ${MAX_STEPS}) data0 = vec4(${CAPPED});`,
      CHECK_LOOPS,
      `if (gnSteps >= ${GAVE_UP}) data0 = vec4(${INEXACT});\n`,
    ].join("\n");
  }

  private variables(): string[] {
    return ["kernelResult", ...this.plan.maps.map((name) => `subKernelResult_${name}`)];
  }
}

class Shader implements Built {
  readonly source: string;
  readonly widths: number[];
  private readonly kernel: Kernel;
  private readonly vertices: WebGLVertexArrayObject; // gpu.js's kernels would share theirs.

  constructor(
    private readonly gl: WebGL2RenderingContext,
    plan: Plan,
    values: Value[],
  ) {
    if (plan.sharesArrays) throw new Inexact("GLSL would copy an array that the kernel shares");
    this.kernel = new Kernel(gl, plan);
    this.vertices = gl.createVertexArray();
    gl.bindVertexArray(this.vertices);
    try {
      this.kernel.build(...values);
      const { program } = this.kernel;
      if (!gl.getProgramParameter(program, gl.LINK_STATUS))
        throw new Failure("device", `WebGL refused the kernel: ${gl.getProgramInfoLog(program)}`);
    } catch (error) {
      this.destroy();
      gl.getError(); // The next kernel is not to blame.
      throw explained(error as Error, this.kernel.compiledFragmentShader ?? "");
    }
    this.source = this.kernel.translatedSource.replace(/\n+/g, "\n");
    this.widths = this.kernel.types.map(widthOf);
  }

  run(values: Value[], results: Float32Array[]): void {
    const { gl, kernel } = this;
    gl.bindVertexArray(this.vertices);
    gl.viewport(0, 0, kernel.texSize[0], kernel.texSize[1]);
    kernel.run(...values);
    for (const [at, result] of results.entries()) this.read(at, result);
    this.check();
    if (results[0].includes(INEXACT)) throw new Inexact("its whole numbers outgrow float32");
    if (results[0].includes(LOOP_ABORTED))
      throw new Inexact("this WebGL driver ends long loops early");
    if (results[0].includes(CAPPED)) throw new Failure("crash", TOO_MANY_STEPS);
  }

  repeat(times: number): void {
    const { gl } = this;
    for (let done = 0; done < times; done++) {
      gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
      gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.FLOAT, new Float32Array(4)); // Only this waits.
    }
    this.check();
  }

  destroy(): void {
    this.kernel.destroy();
    this.gl.deleteVertexArray(this.vertices);
  }

  /** In strips, since WebGL gives four numbers for each thread. */
  private read(attachment: number, result: Float32Array): void {
    const [{ gl }, [across, down], width] = [this, this.kernel.texSize, this.widths[attachment]];
    const rows = Math.min(down, Math.ceil(PIXELS_PER_READ / across));
    const strip = new Float32Array(across * rows * 4);
    gl.readBuffer(gl.COLOR_ATTACHMENT0 + attachment);
    for (let [row, to] = [0, 0]; row < down; row += rows) {
      gl.readPixels(0, row, across, Math.min(rows, down - row), gl.RGBA, gl.FLOAT, strip);
      for (let from = 0; from < strip.length && to < result.length; from += 4)
        for (let part = 0; part < width; part++) result[to++] = strip[from + part];
    }
  }

  private check(): void {
    const code = this.gl.getError();
    if (code === this.gl.OUT_OF_MEMORY) throw new Failure("device", "WebGL ran out of memory");
    if (code) throw new Failure("device", `WebGL failed with the error 0x${code.toString(16)}`);
  }
}

function explained(error: Error, shader: string): Error {
  if (error instanceof Failure) return error;
  if (error.message.includes("larger than maximum size"))
    return new Failure("device", `an array is too large for this browser. ${error.message}`);
  const [, row, problem] = /ERROR: \d+:(\d+): (.*)/.exec(error.message) ?? [];
  if (!problem) return new Failure("compile", `gpu.js: ${error.message}`);
  const before = shader.split("\n").slice(0, Number(row));
  const line = Number(before.findLast((text) => text.startsWith("// line "))?.slice(8));
  const message = `WebGL refused what gpu.js made of this: ${problem.replaceAll("user_", "")}`;
  return new Failure("compile", message, line ? { line } : undefined);
}
