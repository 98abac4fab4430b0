/** A function as gpu.js takes it: plain, named, alone, and on the lines that it has in the cell. */

import type { Function as FunctionNode, Node } from "acorn";
import { isFunction, safeName, type Unit } from "./program";

export function printed(unit: Unit, text: string): string {
  const { body } = unit.node as FunctionNode;
  const constants = [...constantsOf(unit)].map(
    (constant) => `const ${constant.id} = ${edited(constant, constant.node, text)};`,
  );
  const head = `function ${unit.id}(${unit.parameters.map(safeName).join(", ")}) {`;
  const gap = "\n".repeat((body.loc?.start.line ?? 1) - 1);
  const code = edited(unit, body, text);
  const rest = body.type === "BlockStatement" ? code.slice(1) : `return ${code}; }`;
  return `${head}${constants.join("").replaceAll("\n", " ")}${gap}${rest}`;
}

/** The top-level constants that it reads, each after those that it is made of. */
function constantsOf(unit: Unit, found = new Set<Unit>()): Set<Unit> {
  for (const needed of unit.needs.keys())
    if (!isFunction(needed.node) && !found.has(needed)) constantsOf(needed, found).add(needed);
  return found;
}

function edited(unit: Unit, { start, end }: Node, text: string): string {
  let [made, at] = ["", start];
  for (const [node, replacement] of unit.edits.toSorted(([a], [b]) => a.start - b.start)) {
    const lineEnds = text.slice(node.start, node.end).replace(/./g, "");
    made += text.slice(at, node.start) + replacement + lineEnds;
    at = node.end;
  }
  return made + text.slice(at, end);
}
