/** The pointer over the picture, by mouse, touch or keys, in the array's own indices. */

import { actOnKey } from "../dom";
import type { Head } from "./frame";
import type { Store } from "./store";

interface State {
  x: number;
  y: number;
  buttons: number;
  inside: boolean;
}

/** Moves are held back until Python has answered the last, or for so long. Clicks never are. */
const PATIENCE_MS = 250;
const MIN_GAP_MS = 15;
const KEY_STEPS = 64; // To cross a large picture.

export class Pointer {
  state: State = { x: 0, y: 0, buttons: 0, inside: false };
  /** Whether the keys moved it last, so that it needs a mark of its own. */
  isByKeys = false;
  private sent = this.state;
  private sentAt = 0;
  private timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly element: HTMLElement,
    private readonly store: Store,
    private readonly onChange: () => void,
  ) {
    for (const type of ["pointerdown", "pointermove", "pointerup"] as const) {
      element.addEventListener(type, (event) => this.follow(event));
    }
    for (const type of ["pointerleave", "pointercancel", "blur"]) {
      element.addEventListener(type, () => this.leave(type === "blur"));
    }
    element.addEventListener("contextmenu", (event) => {
      if (!store.isOn) return;
      event.preventDefault();
      event.stopPropagation();
    });
    element.addEventListener("keydown", (event) => this.press(event));
    element.addEventListener("keyup", ({ key }) => key === "Enter" && this.set({ buttons: 0 }));
  }

  /** Where its pixel's centre is, as shares of the picture's width and height. */
  place({ shape: [height, width], is_y_up }: Head): [number, number] {
    const down = (this.state.y + 0.5) / height;
    return [(this.state.x + 0.5) / width, is_y_up ? 1 - down : down];
  }

  private follow(event: PointerEvent): void {
    const head = this.store.frame?.head;
    if (!head) return;
    if (event.type === "pointerdown") this.element.setPointerCapture(event.pointerId);
    const box = this.element.getBoundingClientRect();
    const across = (event.clientX - box.left) / box.width;
    const down = (event.clientY - box.top) / box.height;
    const [height, width] = head.shape;
    const row = within(down * height, height);
    this.isByKeys = false;
    this.set({
      x: within(across * width, width),
      y: head.is_y_up ? height - 1 - row : row,
      buttons: event.buttons & 7,
      inside: Math.min(across, down) >= 0 && Math.max(across, down) < 1,
    });
  }

  /** Losing the focus ends only what the keys did. */
  private leave(isBlur: boolean): void {
    if (isBlur === this.isByKeys) this.set({ buttons: 0, inside: false });
  }

  private press(event: KeyboardEvent): void {
    const head = this.store.frame?.head;
    if (!head || (event.key === "Enter" && event.shiftKey)) return;
    const [height, width] = head.shape;
    const move = (right: number, down: number, buttons = this.state.buttons) => {
      const step = event.shiftKey ? 1 : Math.ceil(Math.max(height, width) / KEY_STEPS);
      const { x, y } = this.state.inside ? this.state : { x: width >> 1, y: height >> 1 };
      this.isByKeys = true;
      this.set({
        x: within(x + right * step, width),
        y: within(y + (head.is_y_up ? -down : down) * step, height),
        buttons,
        inside: true,
      });
    };
    actOnKey(event, {
      ArrowLeft: () => move(-1, 0),
      ArrowRight: () => move(1, 0),
      ArrowUp: () => move(0, -1),
      ArrowDown: () => move(0, 1),
      Enter: () => move(0, 0, 1),
    });
  }

  private set(change: Partial<State>): void {
    this.state = { ...this.state, ...change };
    this.tell();
    this.onChange();
  }

  private tell(): void {
    clearTimeout(this.timer);
    const { state, sent } = this;
    const hasMoved = state.x !== sent.x || state.y !== sent.y;
    if (state.buttons === sent.buttons && state.inside === sent.inside) {
      if (!hasMoved) return;
      const [x, y] = this.store.value ?? [];
      const gap = x === sent.x && y === sent.y ? MIN_GAP_MS : PATIENCE_MS;
      if (performance.now() - this.sentAt < gap) {
        this.timer = setTimeout(() => this.tell(), MIN_GAP_MS);
        return;
      }
    }
    [this.sent, this.sentAt] = [state, performance.now()];
    this.store.send({ pointer: state });
  }
}

function within(place: number, length: number): number {
  return Math.min(Math.max(Math.floor(place), 0), length - 1);
}
