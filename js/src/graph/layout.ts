/** Each open group is laid out by itself, with its children as boxes, so dagre's graphs stay small. */

import { graphlib, layout } from "@dagrejs/dagre";
import { type Item, leaves } from "./tree";

export interface Point {
  x: number;
  y: number;
}

/** Positions are from the corner of the box around. */
export interface Box extends Point {
  item: Item;
  width: number;
  height: number;
  inside: Box[];
  edges: Point[][];
}

export const ROW = 22;
const [PADDING, LETTER, MAX_LETTERS] = [9, 6.7, 34];
const [WIDEST, NEIGHBOUR] = [380, 120]; // A wider group is stacked.

export function clipped(text: string): string {
  const letters = [...text];
  return letters.length > MAX_LETTERS ? `${letters.slice(0, MAX_LETTERS - 1).join("")}…` : text;
}

export class Layout {
  private readonly links = new Map<Item, Map<string, [Item, Item]>>();
  private readonly known = new Map<Item, Box>();
  readonly open = new Set<Item>();

  constructor(readonly root: Item) {
    this.open.add(root);
    for (const leaf of leaves(root)) for (const source of leaf.sources) this.link(source, leaf);
  }

  setOpen(group: Item, isOpen: boolean): void {
    if (isOpen) this.open.add(group);
    else this.open.delete(group);
    for (let above: Item | null = group; above; above = above.parent) this.known.delete(above);
  }

  /** Open groups, the outer ones first, for as long as the whole stays legible in a given size. */
  openWhatFits(width: number, height: number): void {
    const scale = () => Math.min(width / this.box().width, height / this.box().height);
    const queue = [...this.root.children];
    for (const group of queue.values()) {
      if (!group.children.length || this.open.size > 60) continue;
      const minScale = Math.min(scale(), 0.8);
      this.setOpen(group, true);
      if (group.parent === this.root || scale() >= minScale) queue.push(...group.children);
      else this.setOpen(group, false);
    }
  }

  box(item = this.root): Box {
    let box = this.known.get(item);
    if (!box) {
      const letters =
        clipped(item.title).length + clipped(item.note).length + (item.children.length ? 4 : 2);
      box = {
        item,
        x: 0,
        y: 0,
        width: letters * LETTER + PADDING,
        height: ROW,
        inside: [],
        edges: [],
      };
      if (this.open.has(item)) this.arrange(box);
      this.known.set(item, box);
    }
    return box;
  }

  private arrange(box: Box): void {
    const isRoot = box.item === this.root;
    box.inside = box.item.children.map((child) => this.box(child));
    const order = (item: Item) => box.item.children.indexOf(item);
    const links = [...(this.links.get(box.item)?.values() ?? [])].filter(
      ([from, to]) => !isRoot || order(to) === order(from) + 1,
    );
    let graph = placed(box.inside, links, isRoot, isRoot ? 1 : 0);
    const widest = Math.max(...box.inside.map((child) => child.width + NEIGHBOUR), WIDEST);
    for (const columns of isRoot ? [] : [2, 1]) {
      if ((graph.graph().width ?? 0) > widest) graph = placed(box.inside, links, false, columns);
    }
    const { width = 0, height = 0 } = graph.graph();
    box.width = Math.max(isRoot ? 0 : box.width, width + 2 * PADDING);
    const [left, top] = [(box.width - width) / 2, isRoot ? PADDING : ROW + 2];
    box.height = top + height + PADDING;
    for (const child of box.inside) {
      const { x, y } = graph.node(child.item.key);
      [child.x, child.y] = [left + x - child.width / 2, top + y - child.height / 2];
    }
    const moved = ({ x, y }: Point) => ({ x: left + x, y: top + y });
    box.edges = links.map(([from, to]) => graph.edge(from.key, to.key).points.map(moved));
  }

  /** An edge joins the two groups that are siblings. */
  private link(from: Item, to: Item): void {
    const [a, b] = [ancestry(from), ancestry(to)];
    const depth = a.findIndex((item, index) => item !== b[index]);
    if (depth < 1) return;
    const links = this.links.get(a[depth - 1]) ?? new Map();
    this.links.set(
      a[depth - 1],
      links.set(`${a[depth].key} ${b[depth].key}`, [a[depth], b[depth]]),
    );
  }
}

/** With `columns`, unseen edges put each box after the one that many before it. */
function placed(boxes: Box[], links: [Item, Item][], isAcross: boolean, columns: number) {
  const graph = new graphlib.Graph();
  graph.setGraph({
    rankdir: isAcross ? "LR" : "TB",
    nodesep: 10,
    edgesep: 4,
    ranksep: isAcross ? 28 : 14,
  });
  for (const { item, width, height } of boxes) graph.setNode(item.key, { width, height });
  for (const [from, to] of links) graph.setEdge(from.key, to.key, {});
  for (let at = columns; columns && at < boxes.length; at++) {
    const [from, to] = [boxes[at - columns].item.key, boxes[at].item.key];
    if (!graph.hasEdge(to, from)) graph.setEdge(from, to, { weight: columns === 1 ? 20 : 1 });
  }
  layout(graph);
  return graph;
}

function ancestry(item: Item): Item[] {
  return item.parent ? [...ancestry(item.parent), item] : [item];
}
