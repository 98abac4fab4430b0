// Serves gpu_js.py. The first line of input describes a kernel, and each later line runs it.

const fs = require("node:fs");
const Module = require("node:module");
const readline = require("node:readline");

const load = Module._load;
Module._load = (name, ...rest) => (name === "gl" ? () => null : load(name, ...rest)); // Not built.
const { GPU, input } = require("../../js/node_modules/gpu.js");

const flat = (x) => (typeof x === "number" ? [x] : Array.from(x).flatMap(flat));

async function serve() {
  let kernel, arrays, renew;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    if (kernel) {
      renew?.();
      await kernel(...arrays);
    } else {
      const { source, mode, settings, inputs, isNew, result } = JSON.parse(line);
      const create = () => (kernel = new GPU({ mode }).createKernel(source, settings));
      renew = isNew ? () => (kernel.destroy(), create()) : null;
      arrays = inputs.map(([path, size]) =>
        input(new Float32Array(new Uint8Array(fs.readFileSync(path)).buffer), size),
      );
      create();
      fs.writeFileSync(result, new Float32Array(flat(await kernel(...arrays))));
    }
    console.log("done");
  }
  process.exit();
}

serve();
