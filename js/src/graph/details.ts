/** The panel about one operation or kernel. */

import { html } from "../dom";
import { awaited, type Questions } from "../questions";
import type { Graph, Item } from "./tree";

interface Section {
  title: string;
  rows?: [string, string][];
  text?: string;
  warning?: string;
  code?: string;
}

export async function describe(
  item: Item,
  graph: Graph,
  questions: Questions,
  panel: HTMLElement,
): Promise<void> {
  const answers = html("div", { class: "gn-dim" }, "Asking Python…");
  panel.replaceChildren(section(summary(item, graph)), answers);
  const asked = questions.ask<Section[]>({ nodes: item.nodes, kernel: item.kernel });
  const sections = await awaited(asked, answers);
  if (sections) answers.replaceWith(...sections.map(section));
}

function summary(item: Item, { nodes }: Graph): Section {
  if (item.key[0] === "k") {
    return {
      title: `Kernel ${item.kernel}`,
      rows: [
        ["does", item.title],
        ["over", item.note],
      ],
    };
  }
  const node = nodes[item.nodes[0]];
  const named = (x: number | string) =>
    typeof x === "string" ? x : (nodes[x].name ?? `%${x} ${nodes[x].op}`);
  const rows: [string, string][] = [
    ["type", node.dtype ? `${node.dtype}[${node.shape?.join(", ")}]` : ""],
    ["reads", node.operands.map(named).join(", ")],
    ["with", node.attributes],
    ["in", [node.phase, ...node.scope].join(" › ")],
  ];
  return { title: `%${node.id} ${item.title}`, rows };
}

function section({ title, rows = [], text, warning, code }: Section): HTMLElement {
  const pairs = rows.flatMap(([key, value]) =>
    value ? [html("dt", {}, key), html("dd", {}, value)] : [],
  );
  return html(
    "section",
    {},
    html("div", { class: "gn-title" }, title),
    warning && html("p", { class: "gn-bad" }, warning),
    html("dl", {}, ...pairs),
    text && html("p", { class: "gn-dim" }, text),
    code && html("pre", { tabindex: 0 }, code),
  );
}
