/** The panel about one operation or kernel, and the questions to Python that fill it. */

import { html } from "../dom";
import type { Link } from "../registry";
import type { Graph, Item } from "./tree";

interface Section {
  title: string;
  rows?: [string, string][];
  text?: string;
  warning?: string;
  code?: string;
}

const PATIENCE = 1500;

/** Questions with answers. Another tab's answers arrive here too, and are ignored. */
export class Questions {
  private readonly waiting = new Map<string, (answer: never) => void>();

  constructor(private readonly link: Link) {
    link.listen<{ ticket: string; answer: never }>(({ ticket, answer }) => {
      this.waiting.get(ticket)?.(answer);
      this.waiting.delete(ticket);
    });
  }

  ask<Answer>(question: object): Promise<Answer> {
    const ticket = Math.random().toString(36);
    return new Promise((resolve) => {
      this.waiting.set(ticket, resolve);
      this.link.model.send({ ticket, ...question });
    });
  }
}

export async function describe(
  item: Item,
  graph: Graph,
  questions: Questions,
  panel: HTMLElement,
): Promise<void> {
  const answers = html("div", { class: "gn-dim" }, "Asking Python…");
  panel.replaceChildren(section(summary(item, graph)), answers);
  const timer = setTimeout(() => {
    answers.textContent = "Waiting for Python, which is busy or has been restarted.";
  }, PATIENCE);
  const sections = await questions.ask<Section[]>({ nodes: item.nodes, kernel: item.kernel });
  clearTimeout(timer);
  answers.replaceWith(...sections.map(section));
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
