/** The handle between the graph and its panel, which sets the panel's width. */

import { actOnKey, html } from "../dom";

const [MIN_WIDTH, DEFAULT_WIDTH, MAX_WIDTH, STEP] = [20, 40, 90, 5]; // In percent.

export function divider(panel: HTMLElement): HTMLElement {
  const label = "Width of the panel. Drag it, or press left and right.";
  const made = html("div", {
    class: "gn-divider",
    role: "separator",
    tabindex: 0,
    title: label,
    "aria-label": label,
    "aria-orientation": "vertical",
    "aria-valuemin": MIN_WIDTH,
    "aria-valuemax": MAX_WIDTH,
  });
  let width = DEFAULT_WIDTH;
  const resize = (wanted: number) => {
    width = Math.min(Math.max(wanted, MIN_WIDTH), MAX_WIDTH);
    made.setAttribute("aria-valuenow", `${Math.round(width)}`);
    panel.style.setProperty("--gn-panel-width", `${width}%`);
  };
  made.addEventListener("pointerdown", (event) => made.setPointerCapture(event.pointerId));
  made.addEventListener("pointermove", ({ pointerId, clientX }) => {
    const whole = panel.parentElement?.getBoundingClientRect();
    if (!whole || !made.hasPointerCapture(pointerId)) return;
    resize((100 * (whole.right - clientX - made.offsetWidth / 2)) / whole.width);
  });
  made.addEventListener("keydown", (event) =>
    actOnKey(event, {
      ArrowLeft: () => resize(width + STEP),
      ArrowRight: () => resize(width - STEP),
      Home: () => resize(MIN_WIDTH),
      End: () => resize(MAX_WIDTH),
    }),
  );
  resize(DEFAULT_WIDTH);
  return made;
}
