/** Panning and zooming. */

import { svg } from "../dom";

export class Viewport {
  readonly content = svg("g");
  readonly element = svg(
    "svg",
    { class: "gn-canvas", tabindex: 0, role: "application" },
    this.content,
  );
  /** Whether the pointer has moved since it went down, so that its release is no click. */
  wasDragged = false;
  private x = 0;
  private y = 0;
  private scale = 1;

  constructor(signal: AbortSignal) {
    let held: { x: number; y: number } | null = null;
    this.element.addEventListener("pointerdown", (event) => {
      [held, this.wasDragged] = [{ x: event.clientX, y: event.clientY }, false];
    });
    const drag = ({ clientX: x, clientY: y, buttons }: PointerEvent) => {
      if (!buttons) held = null;
      if (!held || (!this.wasDragged && Math.hypot(x - held.x, y - held.y) < 4)) return;
      this.pan(x - held.x, y - held.y);
      [held, this.wasDragged] = [{ x, y }, true];
    };
    window.addEventListener("pointermove", drag, { signal });
    // The wheel scrolls the notebook, unless the graph has been clicked or Ctrl is held.
    this.element.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !this.element.contains(document.activeElement)) return;
      event.preventDefault();
      const { left, top } = this.element.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
    });
  }

  pan(dx: number, dy: number): void {
    this.x += dx;
    this.y += dy;
    this.content.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  zoom(factor: number, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2): void {
    const change = Math.min(Math.max(this.scale * factor, 0.01), 4) / this.scale;
    this.scale *= change;
    this.pan((this.x - x) * (change - 1), (this.y - y) * (change - 1));
  }

  /** Centre something of this size, or show its start if it would be under `minScale`. */
  fit({ width, height }: { width: number; height: number }, minScale = 0.01): void {
    const { clientWidth, clientHeight } = this.element;
    this.scale = Math.max(Math.min(clientWidth / width, clientHeight / height, 1.25), minScale);
    this.x = Math.max((clientWidth - width * this.scale) / 2, 0);
    this.y = Math.max((clientHeight - height * this.scale) / 2, 0);
    this.pan(0, 0);
  }

  /** Pan so that an element shows, or at least its corner. */
  reveal(target: Element): void {
    const [inner, outer] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const shift = (start: number, end: number) => Math.max(start + 12, Math.min(end - 12, 0));
    this.pan(
      shift(outer.left - inner.left, outer.right - inner.right),
      shift(outer.top - inner.top, outer.bottom - inner.bottom),
    );
  }
}
