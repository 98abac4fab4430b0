/** The canvas: its picture, what the colours mean, and the buttons and controls of a run. */

import type { Connection } from "../connection";
import { actOnKey, button, frame, html, needsPython, withCommas } from "../dom";
import type { Mount } from "../registry";
import { Controls } from "./controls";
import { Painter } from "./frame";
import { Legend } from "./legend";
import { Pointer } from "./pointer";
import { Store } from "./store";

const HELP = "Space plays or pauses, and . steps. Arrows move the pointer, and Enter clicks";
const EMPTY = "Nothing has been shown yet.";
const NO_ARRAY = `${EMPTY} The function must return an array, or call a canvas's show().`;
const TEXT_MS = 100; // Text that changed with every frame could not be read, and costs a layout.

export function canvas(connection: Connection): Mount {
  const store = new Store(connection);
  return (element, signal) => new CanvasView(store, signal).attach(element);
}

class CanvasView {
  private readonly screen = html("canvas", { tabindex: 0, role: "img", "aria-description": HELP });
  private readonly mark = html("i", { class: "gn-mark" });
  private readonly stage = html("div", { class: "gn-stage" }, this.screen, this.mark);
  private readonly empty = html("p", { class: "gn-dim" });
  private readonly pointed = html("span", { class: "gn-value" });
  private readonly words = html("span", { class: "gn-status" });
  private readonly play = button("Pause", () => this.playOrPause());
  private readonly step = button("Step", () => this.store.command("step"));
  private readonly stop = button("Stop", () => this.store.command("stop"));
  private readonly buttons = html("span", { class: "gn-switch" }, this.play, this.step, this.stop);
  private readonly painter = new Painter(this.screen);
  private readonly legend = new Legend();
  private readonly controls = new Controls((message) => this.store.send(message));
  private readonly pointer: Pointer;
  private textTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly store: Store,
    signal: AbortSignal,
  ) {
    this.pointer = new Pointer(this.screen, store, () => this.showPointer());
    store.addEventListener("frame", () => this.paint(), { signal });
    store.addEventListener("change", () => this.update(), { signal });
    this.screen.addEventListener("keydown", (event) =>
      actOnKey(event, { " ": () => this.playOrPause(), ".": () => this.store.command("step") }),
    );
  }

  attach(element: HTMLElement): void {
    const meaning = html("div", { class: "gn-bar" }, ...this.legend.elements, this.pointed);
    const run = html("div", { class: "gn-bar" }, needsPython(this.buttons), this.words);
    const controls = needsPython(this.controls.element);
    // The buttons come first, or a change in the picture or legend would move them during a click.
    element.replaceChildren(
      frame("movie", "Canvas", run, this.empty, this.stage, meaning, controls),
    );
    this.paint();
    this.update();
  }

  private playOrPause(): void {
    this.store.command(this.store.status.state === "paused" ? "play" : "pause");
  }

  private paint(): void {
    const { frame } = this.store;
    if (!frame) return;
    this.painter.paint(frame);
    const [height, width] = frame.head.shown_shape;
    const aspectRatio = `${width} / ${height}`;
    if (aspectRatio !== this.stage.style.aspectRatio) {
      Object.assign(this.stage.style, { width: `${width}px`, aspectRatio });
      this.update();
    }
    this.textTimer ??= setTimeout(() => {
      this.textTimer = undefined;
      this.update();
    }, TEXT_MS);
  }

  private update(): void {
    const { frame, status, isOn } = this.store;
    [this.empty.hidden, this.stage.hidden] = [Boolean(frame), !frame];
    this.empty.textContent = status.animation && status.is_empty ? NO_ARRAY : EMPTY;
    this.screen.setAttribute("aria-label", frame?.head.text.slice(1, -1) ?? EMPTY);
    this.screen.style.touchAction = isOn ? "none" : "";
    this.legend.update(frame);
    this.controls.update(status.animation?.controls ?? [], isOn);
    const isStill = !status.animation && (frame?.head.count ?? 0) < 2;
    this.buttons.hidden = isStill || status.state === "idle";
    for (const made of [this.play, this.step, this.stop]) made.disabled = !isOn;
    this.play.textContent = this.play.ariaLabel = status.state === "paused" ? "Play" : "Pause";
    this.play.title = HELP;
    this.showWords(isStill);
    this.showPointer();
  }

  private showWords(isStill: boolean): void {
    const { frame, status, speed, asked, connection } = this.store;
    const { state, animation, problem } = status;
    const isRunning = state === "running" && !connection.isLost;
    const parts: string[] = [];
    if (frame && !isStill) {
      const start = { paused: "Paused at frame", stopped: "Stopped at frame" }[state as string];
      const total = animation?.total ? ` of ${withCommas(animation.total)}` : "";
      parts.push(`${start ?? "Frame"} ${withCommas(frame.head.count)}${total}`);
      if (asked === "stop") parts.push("stopping…");
      else if (asked === "pause") parts.push("pausing…");
      else if (isRunning && speed) parts.push(`${Number(speed.toPrecision(2))} drawn/s`);
    }
    if (frame) {
      const { shape, sent_shape: sent } = frame.head;
      const thinned = `${shape}` === `${sent}` ? "" : `, sampled to ${sent[1]} × ${sent[0]}`;
      parts.push(`${shape[1]} × ${shape[0]}${thinned}`);
    }
    const warning = isRunning && problem && !isStill ? `Controls are off: ${problem}` : "";
    this.words.replaceChildren(parts.join(" · "), html("span", { class: "gn-bad" }, warning));
    this.words.title = warning;
  }

  private showPointer(): void {
    const { frame, value: [x, y, text] = [] } = this.store;
    const { state, isByKeys } = this.pointer;
    const isShown = frame && state.inside;
    const value = x === state.x && y === state.y && text ? `: ${text}` : "";
    this.pointed.textContent = isShown ? `row ${state.y}, column ${state.x}${value}` : "";
    this.mark.hidden = !(isShown && isByKeys);
    if (!frame) return;
    const [left, top] = this.pointer.place(frame.head).map((share) => `${100 * share}%`);
    Object.assign(this.mark.style, { left, top });
  }
}
