/** The script that holds gpu.js. A page runs it as a worker; JupyterLite calls it directly. */

import { answer } from "./browser/engine";

export function serve(): void {
  self.onmessage = ({ data: { request, data } }) => {
    const made = answer(request, data);
    postMessage(made, { transfer: [made.data.buffer] });
  };
}

/** `fill` writes the request's data. */
export function answerNow(request: string, size: number, fill: (data: Uint8Array) => void) {
  const given = new Uint8Array(size);
  fill(given);
  const { reply, data } = answer(JSON.parse(request), given);
  return [JSON.stringify(reply), data];
}
