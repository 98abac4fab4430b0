/** The checklist: Python's machine beside this browser. */

import type { Connection } from "../connection";
import { button, frame, html } from "../dom";
import type { Mount } from "../registry";
import { type Browser, probe, type Row } from "./probe";

interface Device {
  name: string;
  available: boolean;
  current: boolean;
  summary: string;
  facts: [string, string][];
}

interface Machine {
  versions: string;
  devices: Device[];
  problem: string | null;
  markdown: string;
}

/** A view with no picture, which tells Python about the browser. */
export function answerProbe(connection: Connection): Mount {
  probe().then((browser) => connection.send({ browser }));
  return () => {};
}

export function checklist({ model }: Connection): Mount {
  const machine = model.get("_machine") as Machine;
  return async (element) => {
    const browser = await probe();
    const status = html("span", { class: "gn-dim", role: "status" });
    const copy = () => copyText(`${machine.markdown}\n\n${markdown(browser)}`, status);
    const bar = html("div", { class: "gn-bar" }, html("strong", {}, machine.versions), status);
    bar.append(html("span", { class: "gn-gap" }), button("Copy as Markdown", copy));
    const python = half("Python's machine", ...machine.devices.map(device));
    if (machine.problem) python.append(html("p", { class: "gn-bad" }, machine.problem));
    const agent = html("p", { class: "gn-dim" }, browser.user_agent);
    const here = half("This browser", ...browser.rows.map(item), agent);
    const halves = html("div", { class: "gn-halves" }, python, here);
    element.replaceChildren(frame("checklist", "Capabilities", bar, halves));
  };
}

function half(title: string, ...children: Node[]): HTMLElement {
  return html("section", {}, html("div", { class: "gn-title" }, title), ...children);
}

function item({ name, available, detail, fix }: Row): HTMLElement {
  const attributes = { class: available ? "gn-good" : "gn-bad", role: "img" };
  const mark = html(
    "b",
    { ...attributes, "aria-label": available ? "yes" : "no" },
    available ? "✓" : "✕",
  );
  const words = html("div", {}, html("strong", {}, name), detail && html("span", {}, detail));
  if (fix) words.append(html("div", { class: "gn-dim" }, fix));
  return html("div", { class: "gn-item" }, mark, words);
}

function device({ name, available, current, summary, facts }: Device): HTMLElement {
  const [detail, fix] = available ? [summary, ""] : ["", summary];
  const made = item({ name: current ? `${name} (current)` : name, available, detail, fix });
  const pairs = facts.flatMap(([key, value]) => [html("dt", {}, key), html("dd", {}, value)]);
  made.lastElementChild?.append(html("dl", {}, ...pairs));
  return made;
}

function markdown({ user_agent, rows }: Browser): string {
  const lines = rows.map(({ name, available, detail, fix }) =>
    [`- ${name}: ${available ? "yes" : "no"}`, detail, fix].filter(Boolean).join(". "),
  );
  return [`**Browser**: ${escaped(user_agent)}`, "", ...lines.map(escaped), ""].join("\n");
}

/** A driver chooses its own name. An underscore inside a word means nothing in Markdown. */
function escaped(text: string): string {
  return text.replace(/[\\`*~<$&]|\](?=[([])|\b_|_\b/g, "\\$&");
}

async function copyText(text: string, status: HTMLElement): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    status.replaceChildren("Copied.");
  } catch {
    // A page served over plain HTTP has no clipboard.
    const area = html("textarea", { readonly: "", rows: 2, "aria-label": "Markdown" }, text);
    status.replaceChildren("Press Ctrl+C: ", area);
    area.focus();
    area.select();
  }
}
