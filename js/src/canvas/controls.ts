/** The controls of `gn.animate`, drawn from what Python says of its ipywidgets. */

import { html, short } from "../dom";

type Value = number | string | boolean | null;

export interface Control {
  name: string;
  kind: "slider" | "number" | "checkbox" | "text" | "choice";
  label: string;
  is_disabled: boolean;
  is_integer?: boolean;
  /** For a choice, the index of its option. */
  value: Value;
  options?: string[];
  min?: number | null;
  max?: number | null;
  step?: number | null;
  /** A slider with one is logarithmic: its bounds and step are exponents. */
  base?: number | null;
}

interface Field {
  input: HTMLInputElement | HTMLSelectElement;
  /** Shown after the input. */
  note?: HTMLElement;
  /** Undefined while what has been typed is no value. */
  read(): Value | undefined;
  write(value: Value): void;
}

const MIN_DIGITS = 4;
const MAX_DIGITS = 15;

/** Enough to tell each of a slider's values from the next. */
function digitsFor(min: number, max: number, step: number): number {
  const place = (value: number) => Math.floor(Math.log10(value));
  const needed = place(Math.max(-min, max)) - place(step) + 1;
  return Math.min(Math.max(needed, MIN_DIGITS), MAX_DIGITS);
}

const FIELDS: Record<Control["kind"], (control: Control) => Field> = {
  slider({ min, max, step, base }) {
    const input = html("input", {
      type: "range",
      min: `${min}`,
      max: `${max}`,
      step: step ?? "any",
    });
    const note = html("output");
    const digits = base || !step ? MIN_DIGITS : digitsFor(min ?? 0, max ?? 0, step);
    const say = (value: number) => {
      note.textContent = Number.isInteger(value) ? `${value}` : short(value, digits);
      input.setAttribute("aria-valuetext", note.textContent);
      return value;
    };
    return {
      input,
      note,
      read: () => say(base ? base ** input.valueAsNumber : input.valueAsNumber),
      write(value) {
        const number = say(value as number);
        input.valueAsNumber = base ? Math.log(number) / Math.log(base) : number;
      },
    };
  },
  number({ min, max, step, is_integer }) {
    const bounds = { min: min ?? "", max: max ?? "", step: step ?? "any" };
    const input = html("input", { type: "number", ...bounds });
    return {
      input,
      read() {
        const typed = is_integer ? Math.round(input.valueAsNumber) : input.valueAsNumber;
        const value = Math.min(Math.max(typed, min ?? -Infinity), max ?? Infinity);
        return Number.isFinite(value) ? value : undefined;
      },
      write: (value) => Object.assign(input, { value }),
    };
  },
  checkbox() {
    const input = html("input", { type: "checkbox" });
    return {
      input,
      read: () => input.checked,
      write: (checked) => Object.assign(input, { checked }),
    };
  },
  text() {
    const input = html("input", { type: "text", maxlength: 10_000 });
    return { input, read: () => input.value, write: (value) => Object.assign(input, { value }) };
  },
  choice({ options = [] }) {
    const input = html("select", {}, ...options.map((option) => html("option", {}, option)));
    return {
      input,
      read: () => input.selectedIndex,
      write: (index) => Object.assign(input, { selectedIndex: index ?? -1 }),
    };
  },
};

class Entry {
  readonly element: HTMLElement;
  private readonly field: Field;
  private reported?: Value;
  /** Python's reports of these must not undo what the user has done since. */
  private sent: Value[] = [];

  constructor(control: Control, send: (value: Value) => void) {
    this.field = FIELDS[control.kind](control);
    const { input, note } = this.field;
    input.setAttribute("aria-label", control.label);
    input.addEventListener(control.kind === "number" ? "change" : "input", () => {
      const value = this.field.read();
      this.field.write(value === undefined ? (this.reported ?? null) : value);
      if (value === undefined) return;
      this.sent.push(value);
      send(value);
    });
    this.element = html("label", {}, html("span", {}, control.label), input, note);
  }

  update({ value, is_disabled }: Control, isOn: boolean): void {
    this.field.input.disabled = is_disabled || !isOn;
    if (value === this.reported && isOn) return;
    const at = isOn ? this.sent.indexOf(value) : -1;
    [this.reported, this.sent] = [value, at < 0 ? [] : this.sent.slice(at + 1)];
    if (at < 0) this.field.write(value);
  }
}

export class Controls {
  readonly element = html("div", { class: "gn-bar gn-controls" });
  private entries: Entry[] = [];
  private layout = "";

  constructor(private readonly send: (message: object) => void) {}

  update(controls: Control[], isOn: boolean): void {
    const layout = JSON.stringify(controls, (key, part) => (key === "value" ? undefined : part));
    if (layout !== this.layout) {
      this.layout = layout;
      this.entries = controls.map(
        (control) => new Entry(control, (value) => this.send({ control: control.name, value })),
      );
      this.element.replaceChildren(...this.entries.map(({ element }) => element));
      this.element.hidden = !controls.length;
    }
    for (const [at, entry] of this.entries.entries()) entry.update(controls[at], isOn);
  }
}
