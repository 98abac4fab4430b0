/** The computation graph with its controls. */

import type { Connection } from "../connection";
import { actOnKey, button, frame, html, needsPython, onResize } from "../dom";
import { awaited, Questions } from "../questions";
import type { Mount } from "../registry";
import { describe } from "./details";
import { divider } from "./divider";
import { draw, type Flags } from "./drawing";
import { Layout } from "./layout";
import { everything, fused, type Graph, type Item, recorded } from "./tree";
import { Viewport } from "./viewport";

const HELP = "Computation graph. Up and down choose, Enter opens, + and - zoom, 0 fits.";
const LEGIBLE = 0.7;

interface Marks {
  flags: Flags;
  /** Why some flags may be missing. */
  notes: string[];
}

export function graph(connection: Connection): Mount {
  const questions = new Questions(connection);
  return (element, signal) => new GraphView(connection, questions, signal).attach(element);
}

class GraphView {
  private readonly graph: Graph;
  private readonly viewport: Viewport;
  private readonly panel = html("div", { class: "gn-panel", "aria-live": "polite", hidden: "" });
  private readonly warning = html("span");
  private readonly notes = html("div", { class: "gn-notes", role: "status" });
  private readonly layouts = new Map<typeof recorded, Layout>();
  private readonly drawn = new Map<Item, SVGGElement>();
  private layout?: Layout;
  private marks: Marks;
  private chosen?: Item;
  private described?: Item;

  constructor(
    connection: Connection,
    private readonly questions: Questions,
    private readonly signal: AbortSignal,
  ) {
    this.graph = connection.model.get("_graph") as Graph;
    this.marks = connection.model.get("_marks") as Marks;
    // Refresh may have been pressed in another output or another page.
    const follow = () => this.showMarks(connection.model.get("_marks") as Marks);
    connection.model.on("change:_marks", follow);
    signal.addEventListener("abort", () => connection.model.off("change:_marks", follow));
    connection.onChange(() => connection.isLost || this.describeAgain(), signal);
    this.viewport = new Viewport(signal);
    this.viewport.element.setAttribute("aria-label", HELP);
    this.viewport.element.addEventListener("click", (event) => this.click(event));
    this.viewport.element.addEventListener("keydown", (event) => this.press(event));
  }

  attach(element: HTMLElement): void {
    const { viewport } = this;
    const operations = this.graph.nodes.filter((node) => node.op !== "input").length;
    const modes = [this.mode(`Recorded (${operations})`, recorded)];
    if (this.graph.kernels.length)
      modes.push(this.mode(`Fused (${this.graph.kernels.length})`, fused));
    const bar = html(
      "div",
      { class: "gn-bar" },
      html("span", { class: "gn-switch" }, ...modes),
      this.warning,
      this.notes,
    );
    bar.append(
      html("span", { class: "gn-gap" }),
      needsPython(button("Refresh", () => this.refresh(), "Look again for NaN and dead units")),
      button("Expand", () => this.openAll(true), "Expand all"),
      button("Collapse", () => this.openAll(false), "Collapse all"),
      button("−", () => viewport.zoom(1 / 1.4), "Zoom out"),
      button("+", () => viewport.zoom(1.4), "Zoom in"),
      button("Fit", () => this.fit()),
    );
    const body = html(
      "div",
      { class: "gn-body" },
      viewport.element,
      divider(this.panel),
      this.panel,
    );
    element.replaceChildren(frame("graph", "Computation graph", bar, body));
    onResize(body, this.signal, () => this.layout ?? modes[0].click());
  }

  private mode(text: string, make: typeof recorded): HTMLButtonElement {
    const made = button(text, () => {
      for (const other of made.parentElement?.children ?? []) {
        other.setAttribute("aria-pressed", `${other === made}`);
      }
      this.choose(undefined);
      this.layout = this.layouts.get(make);
      if (!this.layout) {
        this.layout = new Layout(make(this.graph));
        this.layouts.set(make, this.layout);
        this.layout.openWhatFits(
          this.viewport.element.clientWidth,
          this.viewport.element.clientHeight,
        );
      }
      this.redraw();
      this.fit(LEGIBLE);
    });
    return made;
  }

  private redraw(): void {
    if (!this.layout) return;
    this.drawn.clear();
    this.viewport.content.replaceChildren(draw(this.layout.box(), this.marks.flags, this.drawn));
    const kinds = Object.values(this.marks.flags).map(({ kind }) => kind);
    const said = [
      kinds.includes("nan") && "NaN or infinity",
      kinds.includes("dead") && "Zero gradients",
    ];
    this.warning.className = kinds.includes("nan") ? "gn-bad" : "gn-warning";
    this.warning.textContent = said.filter(Boolean).join(" · ");
    this.notes.textContent = this.marks.notes.join("\n");
    this.mark();
  }

  private fit(minScale?: number): void {
    if (this.layout) this.viewport.fit(this.layout.box(), minScale);
  }

  private async refresh(): Promise<void> {
    this.notes.textContent = "Looking again…";
    const marks = await awaited(this.questions.ask<Marks>({ refresh: true }), this.notes);
    if (!marks) return;
    this.showMarks(marks);
    this.describeAgain();
  }

  private showMarks(marks: Marks): void {
    this.marks = marks;
    this.redraw();
  }

  private describeAgain(): void {
    if (this.described && !this.panel.hidden) this.describe(this.described);
  }

  private describe(item: Item): void {
    [this.described, this.panel.hidden] = [item, false];
    describe(item, this.graph, this.questions, this.panel);
  }

  private openAll(isOpen: boolean): void {
    const { layout } = this;
    if (!layout) return;
    for (const item of layout.root.children.flatMap((phase) => [...everything(phase)])) {
      if (item.children.length) layout.setOpen(item, isOpen || item.parent === layout.root);
    }
    this.redraw();
    this.fit(LEGIBLE);
  }

  private click(event: MouseEvent): void {
    if (this.viewport.wasDragged) return;
    const target = (event.target as Element).closest(".gn-node");
    const item = [...this.drawn].find(([, element]) => element === target)?.[0];
    if (item) this.activate(item);
    else this.choose(undefined);
  }

  private press(event: KeyboardEvent): void {
    const items = [...this.drawn.keys()];
    const step = (by: number) => {
      const at = this.chosen ? items.indexOf(this.chosen) + by : 0;
      this.choose(items[(at + items.length) % items.length]);
    };
    const activate = () => this.chosen && this.activate(this.chosen);
    const acts: Record<string, () => void> = {
      ArrowDown: () => step(1),
      ArrowRight: () => step(1),
      ArrowUp: () => step(-1),
      ArrowLeft: () => step(-1),
      Enter: activate,
      " ": activate,
      Escape: () => this.choose(undefined),
      "+": () => this.viewport.zoom(1.4),
      "=": () => this.viewport.zoom(1.4),
      "-": () => this.viewport.zoom(1 / 1.4),
      "0": () => this.fit(),
    };
    actOnKey(event, acts);
  }

  /** Open or close a group, which stays where it is, or show an operation's details. */
  private activate(item: Item): void {
    const corner = () => this.drawn.get(item)?.getBoundingClientRect() ?? new DOMRect();
    if (item.children.length) {
      const before = corner();
      this.layout?.setOpen(item, !this.layout.open.has(item));
      this.redraw();
      const after = corner();
      this.viewport.pan(before.x - after.x, before.y - after.y);
    } else {
      this.describe(item);
    }
    this.choose(item);
  }

  private choose(item: Item | undefined): void {
    this.chosen = item;
    this.panel.hidden ||= !item;
    this.mark();
    const element = item && this.drawn.get(item);
    if (!element) return;
    element.focus({ preventScroll: true });
    this.viewport.reveal(element);
  }

  /** Outline the chosen item, and what it reads, which may lie in other groups. */
  private mark(): void {
    const shown = (item: Item): Item =>
      this.drawn.has(item) || !item.parent ? item : shown(item.parent);
    const sources = new Set(this.chosen?.sources.map(shown));
    for (const [item, element] of this.drawn) {
      element.classList.toggle("gn-chosen", item === this.chosen);
      element.classList.toggle("gn-source", sources.has(item));
    }
  }
}
