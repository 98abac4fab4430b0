"""Node as an oracle: it runs kernels as plain JavaScript, or through gpu.js."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

JS = Path(__file__).parents[3] / "js"

# Arrays are wrapped, since in a kernel an index truncates and a read out of range gives NaN.
_PLAIN = """
const wrap = (array, axes) => new Proxy({}, {get(_, key) {
  if (key === "length") return array.length;
  if (key === Symbol.iterator) return () => array.map(given).values();
  const item = array[Math.trunc(Number(key)) + 0];
  return axes > 1 ? wrap(item ?? [], axes - 1) : item ?? NaN;
}});
const axes = (x) => (Array.isArray(x) ? 1 + axes(x[0]) : 0);
const given = (x) => (axes(x) ? wrap(x, axes(x)) : x);
function run({source, name, args, output: [width, height = 1, depth = 1], constants}) {
  const kernel = new Function(`${source}; return ${name};`)(), results = [];
  const self = {output: {x: width, y: height, z: depth}, constants};
  for (let z = 0; z < depth; z++) for (let y = 0; y < height; y++) for (let x = 0; x < width; x++)
    results.push(kernel.apply({...self, thread: {x, y, z}}, args.map(given)));
  return results.flatMap((x) => (x?.length ? Array.from(x) : [x]));
}"""
_GPU_JS = """
const Module = require("module"), load = Module._load;
Module._load = (name, ...rest) => (name === "gl" ? () => null : load(name, ...rest));
const {GPU} = require("gpu.js");
const flat = (x) => (typeof x === "number" ? [x] : Array.from(x).flatMap(flat));
function run({source, args, output, constants}) {
  return flat(new GPU({mode: "webasm"}).createKernel(source, {output, constants})(...args));
}"""
_MAIN = """
const jobs = eval(require("fs").readFileSync(0, "utf8"));
const text = JSON.stringify(jobs.map((job) => run(job).map((x) => String(Number(x)))));
process.stdout.write(text, () => process.exit());"""


def job(source, name, args, output, constants=None):
    args = [np.asarray(x).tolist() for x in args]
    return {"source": source, "name": name, "args": args, "output": output, "constants": constants}


def run(jobs, with_gpu_js=False):
    """A flat float32 array for each."""
    if not shutil.which("node"):
        pytest.skip("this test compares with Node.js, which is not on PATH")
    if with_gpu_js and not (JS / "node_modules/gpu.js").is_dir():
        pytest.skip("this test compares with gpu.js: run `npm ci --ignore-scripts` in js/")
    command = ["node", "-e", (_GPU_JS if with_gpu_js else _PLAIN) + _MAIN]
    done = subprocess.run(command, input=json.dumps(jobs), cwd=JS, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.errstate(over="ignore"):
        return [np.array([*map(float, x)]).astype(np.float32) for x in json.loads(done.stdout)]
