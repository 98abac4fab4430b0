/** A kernel's profile: its totals, the counts beside its source, and one warp's requests. */

import type { Connection } from "../connection";
import { frame, html, needsPython } from "../dom";
import { awaited, Questions } from "../questions";
import type { Mount } from "../registry";
import { Stepper } from "./stepper";
import { type Column, Table } from "./table";
import { type Layout, position, type Trace, WARP } from "./trace";

interface Profile {
  title: string;
  place: string;
  model: string;
  totals: [string, string][];
  code: [number, string][];
  columns: Column[];
  grid: number[];
  block: number[];
  traced: number[];
  arrays: Record<number, Layout>;
  chosen: { block: number; warp: number };
  trace: Trace;
}

export function profile(connection: Connection): Mount {
  const questions = new Questions(connection);
  return (element) => {
    const found = connection.model.get("_profile") as Profile;
    const table = new Table(found.code, found.columns, (line) => stepper.goTo(line));
    const stepper = new Stepper(found.arrays, (line) => table.mark(line));
    const made = frame("profile", "Kernel profile", ...summary(found));
    if (found.code.length) made.append(table.element);
    if (found.traced.length) made.append(chooser(found, questions, stepper), stepper.element);
    made.append(html("p", { class: "gn-model gn-dim" }, found.model));
    element.replaceChildren(made);
    stepper.load(found.trace, threads(found, found.chosen.warp));
  };
}

function summary({ title, place, totals }: Profile): HTMLElement[] {
  const where = html("span", { class: "gn-dim" }, `A model's counts, ${place}`);
  const name = html("b", { class: "gn-status" }, title);
  const figures = totals.map(([figure, words]) => html("span", {}, html("b", {}, figure), words));
  return [
    html("div", { class: "gn-bar" }, name, html("span", { class: "gn-gap" }), where),
    html("div", { class: "gn-totals" }, ...figures),
  ];
}

function threads({ block }: Profile, warp: number): (lane: number) => string {
  return (lane) => position(WARP * warp + lane, block);
}

function chooser(found: Profile, questions: Questions, stepper: Stepper): HTMLElement {
  const count = found.block.reduce((a, b) => a * b);
  const warps = Array.from({ length: Math.ceil(count / WARP) }, (_, warp): [number, string] => {
    const [thread, last] = [threads(found, warp), Math.min(WARP, count - WARP * warp) - 1];
    return [warp, `${warp}: threads ${thread(0)} to ${thread(last)}`];
  });
  const blocks = found.traced.map((at): [number, string] => [at, position(at, found.grid)]);
  const block = select("Block", blocks, found.chosen.block);
  const warp = select("Warp", warps, found.chosen.warp);
  if (blocks.length < found.grid.reduce((a, b) => a * b)) {
    block.append(html("option", { disabled: "" }, "others: block=…"));
  }
  const labels = [html("label", {}, "Block", block), html("label", {}, "Warp", warp)];
  const bar = html(
    "div",
    { class: "gn-bar" },
    needsPython(...labels),
    stepper.barriers,
    stepper.status,
  );
  let shown = { ...found.chosen, trace: found.trace };
  let latest: object | undefined;
  bar.addEventListener("change", async () => {
    const wanted = { block: +block.value, warp: +warp.value };
    latest = wanted;
    stepper.hide(); // What it shows is of another warp than the one that is now named.
    const trace = await awaited(questions.ask<Trace>(wanted), stepper.status);
    if (latest !== wanted) return;
    if (trace) shown = { ...wanted, trace };
    [block.value, warp.value] = [`${shown.block}`, `${shown.warp}`];
    stepper.load(shown.trace, threads(found, shown.warp));
  });
  return bar;
}

function select(label: string, choices: [number, string][], chosen: number): HTMLSelectElement {
  const options = choices.map(([value, text]) => html("option", { value }, text));
  const made = html("select", { "aria-label": label }, ...options);
  made.value = `${chosen}`;
  return made;
}
