/** Parsing, and refusing early what gpu.js would refuse with no line, or get silently wrong. */

import { type AnyNode, type Node, type Program, parse, tokenizer, tokTypes } from "acorn";
import { Failure, type Position } from "./protocol";

const OPTIONS = { ecmaVersion: 2022, locations: true } as const;
const words = (text: string) => new Set(text.trim().split(/\s+/));

const NODES = words(`
  Program ArrayExpression ArrayPattern ArrowFunctionExpression AssignmentExpression
  BinaryExpression BlockStatement BreakStatement CallExpression ConditionalExpression
  ContinueStatement DoWhileStatement EmptyStatement ExpressionStatement ForStatement
  FunctionDeclaration FunctionExpression Identifier IfStatement Literal LogicalExpression
  MemberExpression ObjectPattern ReturnStatement SequenceExpression SwitchCase SwitchStatement
  ThisExpression UnaryExpression UpdateExpression VariableDeclaration VariableDeclarator
  WhileStatement`);
const OPERATORS_LACKED = words("typeof void delete in instanceof ?? ??= &&= ||=");
const MATH = words(`
  E PI SQRT2 SQRT1_2 LN2 LN10 LOG2E LOG10E abs acos acosh asin asinh atan atan2 atanh cbrt ceil
  clz32 cos cosh exp expm1 floor fround imul log log10 log1p log2 max min pow random round sign
  sin sinh sqrt tan tanh trunc`);

export function refusal(node: Node, message: string): Failure {
  return new Failure("compile", message, node.loc?.start);
}

/** The tree, and its text: the source with blanks for comments, and a name for `function(`. */
export function parsed(source: string): { tree: Program; text: string } {
  try {
    let text = named(source);
    const onComment = (_: boolean, __: string, start: number, end: number) => {
      text = text.slice(0, start) + text.slice(start, end).replace(/./g, " ") + text.slice(end);
    };
    const tree = parse(text, { ...OPTIONS, onComment });
    return { tree, text };
  } catch (error) {
    const { message, loc } = error as Error & { loc?: Position };
    throw new Failure("compile", message.replace(/ \(\d+:\d+\)$/, ""), loc);
  }
}

function named(source: string): string {
  const tokens = [...tokenizer(source, OPTIONS)];
  let depth = 0;
  for (const [at, { type, end }] of tokens.entries()) {
    if (type === tokTypes.braceL || type === tokTypes.parenL) depth++;
    if (type === tokTypes.braceR || type === tokTypes.parenR) depth--;
    const isAnonymous = type === tokTypes._function && tokens[at + 1]?.type === tokTypes.parenL;
    if (isAnonymous && !depth && tokens[at - 1]?.type !== tokTypes.eq)
      return `${source.slice(0, end)} kernel${source.slice(end)}`;
  }
  return source;
}

export function isDirective(node: AnyNode): boolean {
  if (node.type !== "ExpressionStatement" || node.expression.type !== "Literal") return false;
  return typeof node.expression.value === "string";
}

/** `this.constants` gives "constants". */
export function memberOfThis(node: AnyNode | null | undefined): string | undefined {
  if (node?.type !== "MemberExpression" || node.object.type !== "ThisExpression") return;
  return node.property.type === "Identifier" && !node.computed ? node.property.name : undefined;
}

export function checkSupport(node: AnyNode, parent: AnyNode): void {
  const problem = NODES.has(node.type) ? lack(node, parent) : `this ${spelled(node.type)}`;
  if (problem) throw refusal(node, `gpu.js does not support ${problem}`);
}

function spelled(type: string): string {
  return type.replace(/\B[A-Z]/g, " $&").toLowerCase();
}

function lack(node: AnyNode, parent: AnyNode): string | false {
  if ("operator" in node && OPERATORS_LACKED.has(node.operator)) return `\`${node.operator}\``;
  if ("params" in node && (node.async || node.generator)) return "this kind of function";
  switch (node.type) {
    case "Literal": {
      const isPlain = ["number", "boolean"].includes(typeof node.value);
      return !isPlain && !isDirective(parent) && "values other than numbers and booleans";
    }
    case "VariableDeclarator":
      return !node.init && "a variable with no first value";
    case "SwitchStatement":
      return (
        node.cases.slice(0, -1).some(({ consequent }) => consequent[0] && !leaves(consequent)) &&
        "a case that runs on into the next: end each with `break`"
      );
    case "MemberExpression": {
      if (node.computed || node.property.type !== "Identifier") return false;
      const [{ object }, { name }] = [node, node.property];
      if (object.type === "Identifier" && object.name === "Math")
        return !MATH.has(name) && `\`Math.${name}\``;
      return name === "length" && !memberOfThis(object) && "`.length`: pass it as an argument";
    }
    default:
      return false;
  }
}

function leaves(statements: AnyNode[]): boolean {
  const last = statements.at(-1);
  if (last?.type === "BlockStatement") return leaves(last.body);
  if (last?.type === "IfStatement")
    return leaves([last.consequent]) && leaves(last.alternate ? [last.alternate] : []);
  return /^(Break|Continue|Return)Statement$/.test(last?.type ?? "");
}
