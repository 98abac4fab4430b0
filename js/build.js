// Builds the widgets' bundles and the JupyterLab extension, or with `tests` the unit tests.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const STATIC = "../gpu_notebook/widgets/static";
const common = { bundle: true, format: "esm", target: "es2022", logLevel: "warning" };

/** The licences of the packages that a bundle holds. dagre's own bundle holds graphlib. */
function notices(inputs) {
  const folders = inputs.flatMap((file) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  return [...new Set([...folders, "node_modules/@dagrejs/graphlib"])].sort().map((folder) => {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  });
}

async function widgets() {
  rmSync(STATIC, { recursive: true, force: true });
  const options = { ...common, outdir: STATIC, minify: true, metafile: true };
  const built = await Promise.all([
    build({ ...options, entryPoints: ["src/runtime.ts", "src/stub.ts", "src/link.ts"] }),
    build({
      ...options,
      entryPoints: ["src/engine.ts"],
      format: "iife",
      globalName: "engine",
      alias: { acorn: "./node_modules/acorn/dist/acorn.mjs" }, // One copy, for gpu.js and for us.
      banner: {
        js: "/*! Holds gpu.js and acorn, under the MIT licence: third-party-licenses.txt */",
      },
    }),
  ]);
  const inputs = built.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(`${STATIC}/third-party-licenses.txt`, notices(inputs).join("\n\n"));
}

async function extension() {
  await build({
    ...common,
    entryPoints: ["src/lab/index.ts"],
    outfile: "build/lab.js",
    packages: "external",
  });
  rmSync("../gpu_notebook/widgets/labextension", { recursive: true, force: true });
  const builder = "node_modules/@jupyter/builder/lib/build-labextension.js";
  const core = "node_modules/@jupyterlab/core-meta/core.package.json";
  execFileSync(process.execPath, [builder, "--core-package-file", core, "."], { stdio: "inherit" });
}

if (process.argv[2] === "tests") {
  await build({
    ...common,
    entryPoints: ["tests/index.ts"],
    outfile: "build/tests.js",
    platform: "node",
  });
} else {
  await widgets();
  await extension();
}
