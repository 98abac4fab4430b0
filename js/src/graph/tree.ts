/** A graph's operations, or its kernels, in nested groups: phases, layers and runs of neighbours. */

export interface Node {
  id: number;
  op: string;
  operands: (number | string)[];
  attributes: string;
  name: string | null;
  shape: number[] | null;
  dtype: string | null;
  phase: string;
  scope: string[];
  stores: string[];
}

export interface Graph {
  nodes: Node[];
  kernels: { name: string; nodes: number[]; shape: number[] | null }[];
}

export interface Item {
  key: string;
  title: string;
  note: string;
  phase: string;
  parent: Item | null;
  children: Item[];
  /** The items that it reads, if it is no group. */
  sources: Item[];
  /** The recorded nodes that it stands for, if it is no group. */
  nodes: number[];
  kernel: number | null;
  isInput: boolean;
}

const MAX_CHILDREN = 40; // More are gathered into runs, so that no layout is large.
const UNNAMED = /^<\d+>$/;
const PHASES = ["forward", "backward", "update"];

export function typeOf({ dtype, shape }: Node): string {
  return dtype ? `${dtype.replace(/^(\w)[a-z]*(\d+)/, "$1$2")}[${shape?.join(", ")}]` : "";
}

export function recorded({ nodes, kernels }: Graph): Item {
  const items = nodes.map((node) => {
    const isInput = node.op === "input";
    const stored = node.stores.filter((name) => !UNNAMED.test(name)).join(", ");
    const name = UNNAMED.test(node.name ?? "") ? "tensor" : node.name;
    const title = name ?? (stored ? `${node.op} → ${stored}` : node.op);
    return item(`n${node.id}`, title, typeOf(node), node.phase, { nodes: [node.id], isInput });
  });
  nodes.forEach((node, id) => {
    items[id].sources = numbers(node).map((operand) => items[operand]);
  });
  kernels.forEach((kernel, number) => {
    for (const id of kernel.nodes) items[id].kernel = number;
  });
  return grouped(items, (id) => nodes[id].scope);
}

export function fused({ nodes, kernels }: Graph): Item {
  const latest = new Map<number, Item>();
  const items = kernels.map((kernel, number) => {
    const { phase } = nodes[kernel.nodes[kernel.nodes.length - 1]];
    const made = item(`k${number}`, kernel.name, kernel.shape?.join(" × ") ?? "", phase, {
      nodes: kernel.nodes,
      kernel: number,
    });
    // Views belong to no kernel, so look through them. A long sum takes two kernels.
    const reached = new Set([
      ...kernel.nodes.flatMap((id) => (latest.has(id) ? [id] : numbers(nodes[id]))),
    ]);
    for (const id of reached) {
      const source = latest.get(id);
      if (source) made.sources.push(source);
      else if (!kernel.nodes.includes(id)) for (const next of numbers(nodes[id])) reached.add(next);
    }
    for (const id of kernel.nodes) latest.set(id, made);
    return made;
  });
  return grouped(items, () => []);
}

export function* everything(root: Item): Generator<Item> {
  yield root;
  for (const child of root.children) yield* everything(child);
}

export function leaves(root: Item): Item[] {
  return [...everything(root)].filter((found) => !found.children.length);
}

function numbers(node: Node): number[] {
  return node.operands.filter((operand) => typeof operand === "number");
}

function item(
  key: string,
  title: string,
  note: string,
  phase: string,
  more: Partial<Item> = {},
): Item {
  const empty = {
    parent: null,
    children: [],
    sources: [],
    nodes: [],
    kernel: null,
    isInput: false,
  };
  return { key, title, note, phase, ...empty, ...more };
}

function grouped(items: Item[], scopeOf: (index: number) => string[]): Item {
  const root = item("", "", "", "");
  const groups = new Map<string, Item>();
  items.forEach((leaf, index) => {
    let parent = root;
    for (const name of [leaf.phase, ...scopeOf(index)]) {
      const key = `${parent.key}/${JSON.stringify(name)}`;
      if (!groups.has(key)) groups.set(key, adopt(parent, item(key, name, "", leaf.phase)));
      parent = groups.get(key) as Item;
    }
    adopt(parent, leaf);
  });
  root.children.sort((a, b) => PHASES.indexOf(a.title) - PHASES.indexOf(b.title));
  for (const group of [root, ...groups.values()]) gather(group);
  for (const group of everything(root)) {
    if (group.children.length)
      group.note = `${leaves(group).filter((leaf) => !leaf.isInput).length}`;
  }
  return root;
}

function gather(group: Item): void {
  for (let level = 0; group.children.length > MAX_CHILDREN; level++) {
    const all = group.children.splice(0);
    const size = Math.min(Math.ceil(Math.sqrt(all.length)), MAX_CHILDREN);
    for (let start = 0; start < all.length; start += size) {
      const members = all.slice(start, start + size);
      const title = `${level ? "parts" : "items"} ${start + 1} to ${start + members.length}`;
      const run = adopt(group, item(`${group.key}/${level}:${start}`, title, "", group.phase));
      for (const member of members) adopt(run, member);
    }
  }
}

function adopt(parent: Item, child: Item): Item {
  parent.children.push(child);
  child.parent = parent;
  return child;
}
