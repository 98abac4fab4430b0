/** Making elements. Children are nodes or text, never markup, so users' names stay text. */

import { isShortcut, keepKeys } from "./keys";

type Attributes = Record<string, string | number>;
type Child = Node | string | false | null | undefined;

function filled<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElementTagNameMap[Tag] {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(text: string, act: () => void, label = text): HTMLButtonElement {
  const made = html("button", { type: "button", "aria-label": label, title: label }, text);
  made.addEventListener("click", act);
  return made;
}

/** The root of a view. Plain keys pressed in it are not the notebook's shortcuts. */
export function frame(kind: string, label: string, ...children: Child[]): HTMLElement {
  const attributes = { class: `gn gn-${kind}`, role: "group", "aria-label": label };
  const made = html("div", attributes, ...children);
  keepKeys(made);
  return made;
}

/** Does what `acts` has for a key, unless that is part of a shortcut. */
export function actOnKey(event: KeyboardEvent, acts: Record<string, () => void>): void {
  if (!(event.key in acts) || isShortcut(event)) return;
  event.preventDefault();
  acts[event.key]();
}

/** Controls that are disabled while Python is lost. The wrapper takes no part in the layout. */
export function needsPython(...children: Child[]): HTMLFieldSetElement {
  return html("fieldset", { class: "gn-python", role: "none" }, ...children);
}

export function onResize(element: Element, signal: AbortSignal, act: () => void): void {
  const observer = new ResizeObserver(() => element.clientWidth > 0 && act());
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

export function short(value: number, digits = 4): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || size === 0) return `${value}`;
  const rounded = Number(value.toPrecision(digits));
  return size < 1e-3 || size >= 1e6 ? rounded.toExponential() : `${rounded}`;
}

/** With commas between its thousands, as for a count or a step. */
export function withCommas(value: number): string {
  return value.toLocaleString("en-US", { maximumFractionDigits: 2 });
}
