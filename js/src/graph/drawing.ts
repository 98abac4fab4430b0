/** A layout as SVG. */

import { svg } from "../dom";
import { type Box, clipped, type Point, ROW } from "./layout";
import { type Item, leaves } from "./tree";

/** What is wrong with nodes' values or gradients, by their ids. */
export type Flags = Record<number, { kind: "nan" | "dead"; text: string }>;

/** Draws a box and all in it, and notes the element of each item in `drawn`. */
export function draw(box: Box, flags: Flags, drawn: Map<Item, SVGGElement>): SVGGElement {
  const group = svg("g", { transform: `translate(${box.x} ${box.y})` });
  if (box.item.parent) drawn.set(box.item, group.appendChild(face(box, flags)));
  for (const points of box.edges) group.append(...arrow(points));
  for (const child of box.inside) group.append(draw(child, flags, drawn));
  return group;
}

function face({ item, width, height, inside }: Box, flags: Flags): SVGGElement {
  const [isGroup, isOpen] = [item.children.length > 0, inside.length > 0];
  const found = isOpen
    ? []
    : leaves(item).flatMap((leaf) => leaf.nodes.flatMap((id) => flags[id] ?? []));
  const flag = found.find(({ kind }) => kind === "nan") ?? found[0];
  const kind = isOpen ? "open" : isGroup ? "closed" : item.isInput ? "input" : "op";
  const phase = ["backward", "update"].includes(item.phase) ? item.phase : "forward";
  const label = [item.title, item.note + (isGroup ? " inside" : ""), flag?.text]
    .filter(Boolean)
    .join(", ");
  const element = svg(
    "g",
    {
      class: `gn-node gn-${kind} gn-${phase}${flag ? ` gn-${flag.kind}` : ""}`,
      role: "button",
      tabindex: -1,
      "aria-label": label,
      ...(isGroup && { "aria-expanded": `${isOpen}` }),
    },
    svg("title", {}, label),
    svg("rect", { width, height, rx: item.isInput ? ROW / 2 : 4 }),
    svg("text", { x: 8, y: 15 }, (isGroup ? (isOpen ? "▾ " : "▸ ") : "") + clipped(item.title)),
    svg("text", { x: width - 8, y: 15, class: "gn-note" }, clipped(item.note)),
  );
  if (flag) {
    const badge = svg(
      "text",
      { x: width, y: 4, class: "gn-badge" },
      flag.kind === "nan" ? "!" : "0",
    );
    element.append(svg("circle", { cx: width, cy: 0, r: 7 }), badge);
  }
  return element;
}

function arrow(points: Point[]): SVGElement[] {
  const [before, end] = points.slice(-2);
  const curves = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`;
  });
  const d = `M${points[0].x} ${points[0].y}${curves.join("")}L${end.x} ${end.y}`;
  const angle = (Math.atan2(end.y - before.y, end.x - before.x) * 180) / Math.PI;
  const transform = `translate(${end.x} ${end.y}) rotate(${angle})`;
  return [
    svg("path", { class: "gn-edge", d }),
    svg("path", { class: "gn-head", d: "M0 0L-6 3V-3Z", transform }),
  ];
}
