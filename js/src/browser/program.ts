/** A cell's functions and top-level constants, and what each name in them stands for. */

import type { AnyNode, Function as FunctionNode, Identifier, Node } from "acorn";
import { fullAncestor } from "acorn-walk";
import { checkSupport, isDirective, memberOfThis, parsed, refusal } from "./syntax";

const MAKES_FRACTIONS = /^(a?(sin|cos|tan)h?|atan2|exp|expm1|log1p|fround|random|E|PI)$/;

/** A read with so many indices, or a handing on to a helper's parameter. */
export type Use = { node: Node; indices: number } | { helper: Unit; position: number };

/** A function, or the expression of a top-level constant. */
export class Unit {
  readonly parameters: string[] = [];
  readonly variables = new Set<string>();
  readonly inner = new Map<string, Unit>();
  readonly needs = new Map<Unit, Node>();
  readonly uses: [name: string, Use][] = [];
  readonly constantUses: [name: string, Use?][] = [];
  readonly edits: [Node, string][] = [];
  readonly changed = new Set<string>(); // Those whose elements it assigns to.
  readonly shared = new Set<string>(); // Those that it assigns to or from another, whole.
  setsColor = false;
  hasFractions = false;

  constructor(
    readonly name: string,
    readonly id: string, // Its name for gpu.js, which no function of GLSL or of the cell has.
    readonly node: AnyNode,
    readonly outer?: Unit,
  ) {}

  get changesSharedArray(): boolean {
    return [...this.changed].some((x) => this.shared.has(x) || this.parameters.includes(x));
  }

  /** It and all that it needs, each after its own needs. */
  reached(found = new Set<Unit>(), path: Unit[] = []): Set<Unit> {
    for (const [unit, node] of this.needs) {
      if (unit === this || path.includes(unit))
        throw refusal(node, `\`${unit.name}\` uses itself, and a kernel cannot recurse`);
      if (!found.has(unit)) unit.reached(found, [...path, this]);
    }
    return found.add(this);
  }
}

export function isFunction(node: AnyNode | null | undefined): node is AnyNode & FunctionNode {
  return Boolean(node && "params" in node);
}

/** GLSL allows fewer names, and gpu.js keeps `aSize` and `aDim` for an array `a`. */
export function safeName(name: string): string {
  const isPlain = /^[a-z][a-z\d]*(_[a-z\d]+)*$/i.test(name) && !/(Size|Dim)$/.test(name);
  if (isPlain && !(name in Object.prototype)) return name;
  return `${name.replace(/[^a-z\d]/gi, (letter) => `U${letter.charCodeAt(0)}`)}U`;
}

export class Program {
  readonly text: string;
  readonly kernels: Unit[];
  private readonly top: Unit;
  private readonly units = new Map<Node, Unit>();

  constructor(
    source: string,
    private readonly constants: string[],
  ) {
    const { tree, text } = parsed(source);
    [this.text, this.top] = [text, new Unit("", "", tree)];
    const paths: AnyNode[][] = [];
    fullAncestor(tree, (_, __, path) => paths.push([...path].reverse() as AnyNode[]));
    paths.sort((a, b) => a[0].start - b[0].start || a.length - b.length);
    for (const [node, parent] of paths) checkSupport(node, parent);
    for (const path of paths) this.declare(path);
    for (const path of paths) this.resolve(path);
    const all = [...this.units.values()];
    for (const unit of all) unit.reached();
    const isKernel = (unit: Unit) => isFunction(unit.node) && !all.some((x) => x.needs.has(unit));
    this.kernels = [...this.top.inner.values()].filter(isKernel);
  }

  private owner(path: AnyNode[]): Unit {
    return path.map((node) => this.units.get(node)).find(Boolean) ?? this.top;
  }

  private declare(path: AnyNode[]): void {
    const [node, parent] = path;
    const owner = this.owner(path);
    if (node.type === "FunctionDeclaration" && node.id) {
      this.define(node.id.name, node, owner, node);
    } else if (node.type === "VariableDeclaration") {
      for (const { id, init } of node.declarations) {
        const isNamed = id.type === "Identifier" && init;
        if (isNamed && owner === this.top && (node.kind === "const" || isFunction(init)))
          this.define(id.name, init, owner, node);
        else if (isNamed && isFunction(init) && node.declarations.length === 1)
          this.define(id.name, init, owner, node);
        else if (owner === this.top) throw refusal(node, "only `const NAME = ...` can stand here");
        else for (const name of namesIn(id)) owner.variables.add(name);
      }
    } else if (parent?.type === "Program") {
      if (node.type === "ExpressionStatement" && isFunction(node.expression))
        this.define(node.expression.id?.name ?? "kernel", node.expression, owner, node);
      else if (node.type !== "EmptyStatement" && !isDirective(node))
        throw refusal(node, "only functions and constants can stand outside a function");
    } else if (isFunction(node) && owner.node !== node) {
      throw refusal(node, "gpu.js needs each function declared with a name, on its own");
    }
  }

  private define(name: string, node: AnyNode, outer: Unit, statement: Node): void {
    if (outer.inner.has(name)) throw refusal(statement, `\`${name}\` is defined twice`);
    const id = `gn${this.units.size}${safeName(name)}`;
    const unit = new Unit(name, id, node, outer);
    for (const parameter of isFunction(node) ? node.params : []) {
      if (parameter.type !== "Identifier")
        throw refusal(parameter, "gpu.js supports only plain names as parameters");
      unit.parameters.push(parameter.name);
    }
    this.units.set(node, unit);
    outer.inner.set(name, unit);
    outer.edits.push([statement, ";"]);
  }

  private resolve(path: AnyNode[]): void {
    const [node, parent] = path;
    const owner = this.owner(path);
    if (isDirective(node)) owner.edits.push([node, ";"]);
    if (memberOfThis(node) === "color") owner.setsColor = true;
    if (isFraction(node)) owner.hasFractions = true;
    if (isUnpackedCall(node) && this.text.includes("random"))
      throw refusal(node, "gpu.js would call this once for each name: first give its result one");
    if (memberOfThis(node) === "constants") this.resolveConstants(path, owner);
    if (node.type !== "Identifier" || owner === this.top) return;
    if (isFunction(parent) && parent.body !== node) return;
    if (parent.type === "VariableDeclarator" && parent.id === node && isFunction(parent.init))
      return;
    const found = this.find(node, owner);
    if (found instanceof Unit) this.link(path, owner, found);
    else if (found === "local") this.resolveLocal(path, owner, node.name);
  }

  private find(node: Identifier, owner: Unit): Unit | "local" | "builtin" {
    const { name } = node;
    for (let unit: Unit | undefined = owner; unit; unit = unit.outer) {
      if (unit.variables.has(name) || unit.parameters.includes(name)) {
        if (unit === owner) return "local";
        const hint = `pass \`${name}\` to \`${owner.name}\` as an argument`;
        throw refusal(node, `in gpu.js an inner function cannot see outer variables: ${hint}`);
      }
      const found = unit.inner.get(name);
      if (found) return found;
    }
    if (name === "Math" || name === "Infinity") return "builtin";
    throw refusal(node, name === "NaN" ? "gpu.js has no `NaN`" : `\`${name}\` is not defined`);
  }

  private link([node, parent]: AnyNode[], owner: Unit, found: Unit): void {
    const { name, parameters } = found;
    const isCalled = parent.type === "CallExpression" && parent.callee === node;
    if (isCalled !== isFunction(found.node))
      throw refusal(node, `\`${name}\` ${isCalled ? "is not a function" : "can only be called"}`);
    if (isCalled && parent.arguments.length !== parameters.length)
      throw refusal(node, `\`${name}(${parameters.join(", ")})\` gets other arguments here`);
    if (isTarget(node, parent)) throw refusal(node, `\`${name}\` is a constant`);
    owner.needs.set(found, node);
    owner.edits.push([node, found.id]);
  }

  private resolveLocal(path: AnyNode[], owner: Unit, name: string): void {
    const [node, parent] = path;
    const isShorthand =
      parent.type === "ObjectPattern" &&
      parent.properties.some((x) => x.start === node.start && x.end === node.end);
    if (safeName(name) !== name)
      owner.edits.push([node, `${isShorthand ? `${name}: ` : ""}${safeName(name)}`]);
    if (!owner.variables.has(name)) owner.uses.push([name, this.use(path, owner)]);
    if (parent.type === "MemberExpression" && parent.object === node && isTarget(parent, path[2]))
      owner.changed.add(name);
    const user = path.slice(1).find(({ type }) => type !== "ConditionalExpression");
    const other =
      user?.type === "VariableDeclarator"
        ? user.id
        : user?.type === "AssignmentExpression" && user.left;
    if (other && other !== node && other.type === "Identifier")
      owner.shared.add(name).add(other.name);
  }

  private resolveConstants(path: AnyNode[], owner: Unit): void {
    const parent = path[1];
    const note = (key: AnyNode, use?: Use) => {
      const name = this.text.slice(key.start, key.end);
      if (!this.constants.includes(name))
        throw refusal(key, `there is no constant \`${name}\`: add \`--constant ${name}=...\``);
      owner.constantUses.push([name, use]);
    };
    if (parent.type === "MemberExpression" && !parent.computed)
      note(parent.property, this.use(path.slice(1), owner));
    else if (parent.type === "VariableDeclarator" && parent.id.type === "ObjectPattern")
      for (const part of parent.id.properties) note(part.type === "Property" ? part.key : part);
    else throw refusal(parent, "write a constant as `this.constants.name`");
  }

  private use(path: AnyNode[], owner: Unit): Use {
    const [node, parent] = path;
    if (parent.type === "CallExpression" && parent.callee.type === "Identifier") {
      const helper = this.find(parent.callee, owner);
      const position = (parent.arguments as AnyNode[]).indexOf(node);
      if (helper instanceof Unit) return { helper, position };
    }
    const indexes = (outer: AnyNode, at: number) =>
      outer.type === "MemberExpression" && outer.computed && outer.object === path[at];
    return { node, indices: path.slice(1).findIndex((outer, at) => !indexes(outer, at)) };
  }
}

function isTarget(node: AnyNode, parent: AnyNode): boolean {
  if (parent.type === "AssignmentExpression") return parent.left === node;
  return parent.type === "UpdateExpression";
}

function isUnpackedCall(node: AnyNode): boolean {
  if (node.type !== "VariableDeclarator") return false;
  return node.id.type === "ArrayPattern" && node.init?.type === "CallExpression";
}

/** A literal that is one, or a member of `Math` that programs about integers do not use. */
function isFraction(node: AnyNode): boolean {
  if (node.type === "Literal") return typeof node.value === "number" && node.value % 1 > 0;
  if (node.type !== "MemberExpression" || node.computed) return false;
  return node.property.type === "Identifier" && MAKES_FRACTIONS.test(node.property.name);
}

function namesIn(pattern: AnyNode | null): string[] {
  if (pattern?.type === "ArrayPattern") return pattern.elements.flatMap(namesIn);
  if (pattern?.type === "ObjectPattern") return pattern.properties.flatMap(namesIn);
  if (pattern?.type === "Property") return namesIn(pattern.value);
  return pattern?.type === "Identifier" ? [pattern.name] : [];
}
