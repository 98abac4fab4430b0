/** Whether WebGL's name for its renderer is that of one which draws on the CPU. */
export function isSoftware(renderer: string): boolean {
  return /swiftshader|llvmpipe|lavapipe|softpipe|software|basic render/i.test(renderer);
}
