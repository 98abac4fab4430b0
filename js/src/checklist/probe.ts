/** What this browser can do. gpu.js's own flags can be true with no adapter, so each is tried. */

import { isSoftware } from "../renderer";

export interface Row {
  name: string;
  available: boolean;
  detail: string;
  fix: string;
}

export interface Browser {
  user_agent: string;
  rows: Row[];
}

interface Adapter {
  info?: { vendor?: string; architecture?: string; isFallbackAdapter?: boolean };
}

interface WebGl {
  renderer: string;
  drawsToSeveral: boolean;
  readsFloats: boolean;
  hasImageArrays: boolean;
}

const ACCELERATE =
  "Turn on graphics acceleration in the browser's settings, and update the graphics driver.";
const UPDATE = "Use a current Chrome, Edge, Firefox or Safari.";

let found: Promise<Browser> | undefined;

export function probe(): Promise<Browser> {
  found ??= rows().then((rows) => ({ user_agent: navigator.userAgent, rows }));
  return found;
}

async function rows(): Promise<Row[]> {
  const [one, two] = [webGl("webgl"), webGl("webgl2")];
  const best = two ?? one;
  const isEmulated = isSoftware(best?.renderer ?? "");
  const hasOffscreen = "OffscreenCanvas" in globalThis && "Worker" in globalThis;
  const renderer = `${isEmulated ? "Software only: " : ""}${best?.renderer ?? ""}`;
  return [
    await webGpu(),
    row("GPU", best && !isEmulated, ACCELERATE, renderer),
    row("Kernel maps", two?.drawsToSeveral || one?.drawsToSeveral, ACCELERATE),
    row("Offscreen canvas", hasOffscreen && new OffscreenCanvas(1, 1).getContext("2d"), UPDATE),
    row("WebGL 1", one, ACCELERATE),
    row("WebGL 2", two, ACCELERATE),
    row("Headless GL", "process" in globalThis && !best, "Not needed: only Node.js uses it."),
    row("Canvas", document.createElement("canvas").getContext("2d"), UPDATE),
    row("HTML image arrays", two?.hasImageArrays, `It needs WebGL 2. ${ACCELERATE}`),
    row("Single precision", two?.readsFloats || one?.readsFloats, ACCELERATE),
  ];
}

function row(name: string, works: unknown, fix: string, detail = ""): Row {
  return { name, available: Boolean(works), detail, fix: works ? "" : fix };
}

async function webGpu(): Promise<Row> {
  const gpu = (navigator as { gpu?: { requestAdapter(): Promise<Adapter | null> } }).gpu;
  const adapter = await gpu?.requestAdapter().catch(() => null);
  const { vendor, architecture, isFallbackAdapter } = adapter?.info ?? {};
  const detail = [vendor, architecture, isFallbackAdapter && "(software)"]
    .filter(Boolean)
    .join(" ");
  return row("WebGPU adapter", adapter, webGpuAdvice(), detail);
}

function webGpuAdvice(): string {
  const { userAgent } = navigator;
  if (!isSecureContext) return "Open Jupyter over HTTPS or on localhost.";
  if (userAgent.includes("Firefox/")) {
    return "Update Firefox, and turn on dom.webgpu.enabled in about:config. If that is not enough, as in Firefox ESR, use Chrome or Edge.";
  }
  if (!userAgent.includes("Chrome/")) return UPDATE;
  const flag = "On Linux, also turn on chrome://flags/#enable-unsafe-webgpu.";
  return userAgent.includes("Linux") ? `${ACCELERATE} ${flag}` : ACCELERATE;
}

function webGl(kind: "webgl" | "webgl2"): WebGl | null {
  const gl = document.createElement("canvas").getContext(kind) as WebGL2RenderingContext | null;
  if (!gl) return null;
  const names = gl.getExtension("WEBGL_debug_renderer_info");
  const isSecond = kind === "webgl2";
  const hasBuffers = isSecond || gl.getExtension("WEBGL_draw_buffers");
  const result = {
    renderer: `${gl.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER)}`,
    drawsToSeveral: Boolean(hasBuffers) && gl.getParameter(0x8824) > 1, // MAX_DRAW_BUFFERS
    readsFloats: readsFloats(gl, isSecond),
    hasImageArrays: isSecond && gl.getParameter(gl.MAX_ARRAY_TEXTURE_LAYERS) > 1,
  };
  gl.getExtension("WEBGL_lose_context")?.loseContext(); // A page may hold only a few.
  return result;
}

/** Whether a float32 comes back from a texture with all its bits. */
function readsFloats(gl: WebGL2RenderingContext, isSecond: boolean): boolean {
  if (!gl.getExtension(isSecond ? "EXT_color_buffer_float" : "OES_texture_float")) return false;
  const [sent, read] = [new Float32Array(4).fill(1234.5678), new Float32Array(4)];
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(
    gl.TEXTURE_2D,
    0,
    isSecond ? gl.RGBA32F : gl.RGBA,
    1,
    1,
    0,
    gl.RGBA,
    gl.FLOAT,
    sent,
  );
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.FLOAT, read);
  return read[0] === sent[0];
}
