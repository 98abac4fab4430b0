/** The loss curve with its controls. No value changes its height, so nothing below it jumps. */

import type { Connection } from "../connection";
import { actOnKey, button, frame, html, needsPython, onResize, short, withCommas } from "../dom";
import type { Mount } from "../registry";
import { picture } from "./picture";
import { colour, Plot } from "./plot";
import { type Status, Store } from "./store";

const HELP = "Drag or press + and - to zoom, arrows to move, double-click or press 0 to see all";
const PATIENCE = 5; // In seconds.
const DRAGGING = 0.7; // For so many seconds after a move, the slider is taken to be in use.

export function curve(connection: Connection): Mount {
  const store = new Store(connection);
  connection.picture = () => (store.isAheadOfPython() ? picture(store) : null);
  return (element, signal) => new CurveView(store, signal).attach(element);
}

class CurveView {
  private readonly canvas = html("div", {
    class: "gn-plot",
    tabindex: 0,
    role: "img",
    title: HELP,
  });
  private readonly pointed = html("span", { class: "gn-pointed" });
  private readonly legend = html("div", { class: "gn-legend" });
  private readonly progress = html("progress", { "aria-label": "Progress" });
  private readonly words = html("span", { class: "gn-status" });
  private readonly stop = button("Stop", () => this.askToStop());
  private readonly rate = slider("Learning rate", -6, 1, 0.01);
  private readonly rateText = html("output");
  private readonly rateBox = html("label", {}, "Learning rate", this.rate, this.rateText);
  private readonly log = html("input", { type: "checkbox" });
  private readonly smoothing = slider("Smoothing", 0, 0.99, 0.01);
  private readonly entries = new Map<string, { toggle: HTMLElement; value: HTMLElement }>();
  private readonly plot: Plot;
  private isDue = false;
  private sent = { rate: Number.NaN, at: -Infinity };

  constructor(
    private readonly store: Store,
    private readonly signal: AbortSignal,
  ) {
    this.plot = new Plot(this.canvas, store, () => this.update());
    store.addEventListener("change", () => this.update(), { signal });
    const clock = setInterval(() => this.isSilent() && this.showStatus(store.status), 1000);
    signal.addEventListener("abort", () => {
      clearInterval(clock);
      this.plot.destroy();
    });
    this.rate.addEventListener("input", () => this.sendRate());
    this.canvas.addEventListener("dblclick", () => this.plot.move(Infinity));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
  }

  attach(element: HTMLElement): void {
    this.canvas.append(this.pointed);
    const top = html("div", { class: "gn-bar" }, this.legend, this.settings());
    const bottom = html(
      "div",
      { class: "gn-bar" },
      this.progress,
      this.words,
      needsPython(this.rateBox, this.stop),
    );
    element.replaceChildren(frame("curve", "Loss curve", top, this.canvas, bottom));
    onResize(this.canvas, this.signal, () => this.update());
    this.update();
  }

  private press(event: KeyboardEvent): void {
    actOnKey(event, {
      "+": () => this.plot.move(0.5),
      "=": () => this.plot.move(0.5),
      "-": () => this.plot.move(2),
      "0": () => this.plot.move(Infinity),
      ArrowLeft: () => this.plot.move(1, -0.2),
      ArrowRight: () => this.plot.move(1, 0.2),
    });
  }

  private settings(): HTMLElement {
    const { log, smoothing, store } = this;
    this.showSettings();
    for (const input of [log, smoothing]) {
      input.addEventListener("input", () => {
        [store.settings.isLog, store.settings.smoothing] = [log.checked, smoothing.valueAsNumber];
        store.changed();
      });
    }
    const all = button("All", () => this.plot.move(Infinity), "Show all steps");
    const labels = [html("label", {}, "Smoothing", smoothing), html("label", {}, log, "Log scale")];
    return html("span", { class: "gn-settings" }, ...labels, all);
  }

  /** Another view of this curve may have changed them. */
  private showSettings(): void {
    this.log.checked = this.store.settings.isLog;
    this.smoothing.valueAsNumber = this.store.settings.smoothing;
  }

  private update(): void {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      if (this.signal.aborted) return;
      this.plot.draw();
      this.showSettings();
      this.showLegend();
      this.showStatus(this.store.status);
    });
  }

  private showLegend(): void {
    const { hovered } = this.plot;
    this.pointed.textContent = hovered === null ? "" : `Step ${withCommas(hovered)}`;
    const said: string[] = [];
    for (const [name, series] of this.store.series) {
      const at = Math.min(hovered === null ? Infinity : series.find(hovered), series.length - 1);
      const { toggle, value } = this.entries.get(name) ?? this.addEntry(name);
      toggle.setAttribute("aria-pressed", `${!this.store.settings.hidden.has(name)}`);
      value.textContent = at < 0 ? "" : short(series.ys[at]);
      said.push(`${name}, ${withCommas(series.length)} points`);
    }
    const range = this.plot.shown().map(withCommas).join(" to ");
    this.canvas.setAttribute("aria-label", `Steps ${range}: ${said.join("; ")}`);
  }

  /** A button that hides and shows a series, with a place for its value. */
  private addEntry(name: string) {
    const { hidden } = this.store.settings;
    const flip = () => {
      if (!hidden.delete(name)) hidden.add(name);
      this.store.changed();
    };
    const entry = { toggle: button("", flip, `Show ${name}`), value: html("output") };
    const swatch = html("i", { style: `background: ${colour(this.entries.size)}` });
    entry.toggle.append(swatch, name, entry.value);
    this.entries.set(name, entry);
    this.legend.append(entry.toggle);
    return entry;
  }

  private showStatus(status: Status): void {
    const { state, step, total, speed, rate, problem, is_full } = status;
    const { isLost } = this.store.connection;
    const isRunning = state === "running";
    this.progress.hidden = !total;
    this.progress.value = total ? step / total : 0;
    const place = `${this.lead(status)} ${withCommas(step)}`;
    const parts = [this.whyEmpty() ?? (total ? `${place} of ${withCommas(total)}` : place)];
    if (this.isSilent()) parts.push(`no new step for ${withCommas(this.silence())} s`);
    else if (speed && !isLost) parts.push(`${withCommas(Number(speed.toPrecision(3)))} steps/s`);
    const warnings = [...this.store.series]
      .filter(([, series]) => series.firstBad >= 0)
      .map(
        ([name, { xs, ys, firstBad }]) =>
          `${name} is ${ys[firstBad]} from step ${withCommas(xs[firstBad])}`,
      );
    if (is_full) warnings.push("only the first 50 million points of a series are drawn");
    const isOff = isRunning && problem !== null;
    const warning = [...warnings, ...(isOff ? [problem] : [])].join(" · ");
    this.words.replaceChildren(parts.join(" · "), html("span", { class: "gn-bad" }, warning));
    this.words.title = warning;
    this.stop.disabled = !isRunning || isOff;
    this.rate.disabled = isOff || !status.has_optimizer;
    this.rateBox.hidden = rate === null;
    if (rate !== null && (this.rate.disabled || !this.isRateOnItsWay(status))) {
      this.rate.valueAsNumber = Math.log10(Math.max(rate, 1e-6));
      this.rateText.textContent = short(rate, 3);
    }
  }

  /** Points come in messages, so the widget state that a notebook can save has none. */
  private whyEmpty(): string | null {
    const { connection, hasHeard } = this.store;
    if (hasHeard || !connection.model.get("_has_points")) return null;
    return connection.hasEnded ? "Its points were not saved" : "Waiting for Python's points";
  }

  private lead({ state, step, total }: Status): string {
    const { isLost, hasEnded } = this.store.connection;
    if (state === "stopped") return "Stopped at step";
    if (hasEnded || (state === "finished" && step < (total ?? 0))) return "Ended at step";
    return isLost && state === "running" ? "Last seen at step" : "Step";
  }

  private silence(): number {
    return Math.floor((performance.now() - this.store.heardAt) / 1000);
  }

  /** Whether the speed no longer holds. Not every front end tells us when its kernel dies. */
  private isSilent(): boolean {
    const { status, connection } = this.store;
    const isLate = this.silence() >= Math.max(PATIENCE, status.speed ? 3 / status.speed : 0);
    return status.state === "running" && !connection.isLost && isLate;
  }

  private askToStop(): void {
    this.store.connection.send({ stop: true });
  }

  /** Until Python has heard the slider, its reports have an old rate. Another tab may overtake it. */
  private isRateOnItsWay({ asked_rate }: Status): boolean {
    const seconds = (performance.now() - this.sent.at) / 1000;
    return seconds < (asked_rate === this.sent.rate ? DRAGGING : PATIENCE);
  }

  private sendRate(): void {
    const rate = Number((10 ** this.rate.valueAsNumber).toPrecision(3));
    this.sent = { rate, at: performance.now() };
    this.rateText.textContent = short(rate, 3);
    this.store.connection.send({ rate });
  }
}

function slider(label: string, min: number, max: number, step: number): HTMLInputElement {
  return html("input", { type: "range", min, max, step, "aria-label": label });
}
