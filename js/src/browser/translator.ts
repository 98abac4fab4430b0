/** gpu.js's translation to GLSL, changed so that numbers behave as in JavaScript: see glsl.ts. */

import type {
  AssignmentExpression,
  BinaryExpression,
  CallExpression,
  MemberExpression,
  ReturnStatement,
  SwitchStatement,
  UnaryExpression,
  UpdateExpression,
} from "acorn";
import { WebGL2FunctionNode } from "gpu.js/src/backend/web-gl2/function-node.js";
import { corrected, MAX_STEPS, type Plan, widthOf } from "./backend";
import { forMath, OPERATORS } from "./glsl";
import { memberOfThis } from "./syntax";

const COMPARISON = /^([<>]=?|[=!]==?)$/;
const STEP = `if (++gnSteps > ${MAX_STEPS}) break;`;

export function glslType(type: string): string {
  return widthOf(type) > 1 ? `vec${widthOf(type)}` : "float";
}

export function translator(plan: Plan): typeof GpuJs.FunctionNode {
  let statements = 0;
  const cases = new Set<unknown>();
  return class extends corrected(WebGL2FunctionNode, plan, STEP) {
    override astStatementWithHoisting(ast: GpuJs.Ast, out: string[]): string[] {
      const code = super.astStatementWithHoisting(ast, []).join("");
      if (ast.loc) out.push(`\n// line ${ast.loc.start.line}\n`);
      // gpu.js gives the inner reads of `a[b[i]]` the same name in every statement.
      out.push(code.replace(/\bhoisted_/g, `hoisted${statements++}_`));
      return out;
    }

    /** An int would cut off fractions, and wrap. */
    override getType(ast: GpuJs.Ast): string | null {
      if (cases.has(ast)) return "LiteralInteger"; // gpu.js prints no other kind of case.
      if (ast.type === "BinaryExpression" && COMPARISON.test(ast.operator)) return "Boolean";
      const type = super.getType(ast);
      return type?.endsWith("Integer") ? "Number" : type;
    }

    override astSwitchStatement(ast: SwitchStatement, out: string[]): string[] {
      for (const { test } of ast.cases) cases.add(test);
      return super.astSwitchStatement(ast, out);
    }

    /** A helper that ends with no `return` gives NaN. */
    override astFunction(ast: GpuJs.Ast, out: string[]): string[] {
      super.astFunction(ast, out);
      if (!this.isRootKernel && this.returnType && /^(Number|Float|Array)/.test(this.returnType))
        out.splice(-1, 0, `return ${glslType(this.returnType)}(NaN);`);
      return out;
    }

    override astBinaryExpression(ast: BinaryExpression, out: string[]): string[] {
      const name = OPERATORS[ast.operator];
      if (name) out.push(`${name}(${this.code(ast.left)}, ${this.code(ast.right)})`);
      else if (plan.isIntegerOnly && !COMPARISON.test(ast.operator))
        out.push("gnExact", ...super.astBinaryExpression(ast, []));
      else super.astBinaryExpression(ast, out);
      return out;
    }

    override astAssignmentExpression(ast: AssignmentExpression, out: string[]): string[] {
      const operator = ast.operator.slice(0, -1);
      if (!operator) return super.astAssignmentExpression(ast, out);
      const right = { ...ast, type: "BinaryExpression", operator } as BinaryExpression;
      return super.astAssignmentExpression({ ...ast, operator: "=", right }, out);
    }

    override astUpdateExpression(ast: UpdateExpression, out: string[]): string[] {
      out.push("gnExact(", ...super.astUpdateExpression(ast, []), ")");
      return out;
    }

    override astUnaryExpression(ast: UnaryExpression, out: string[]): string[] {
      if (ast.operator !== "~") return super.astUnaryExpression(ast, out);
      out.push(`gnXor(${this.code(ast.argument)}, -1.0)`);
      return out;
    }

    override astMemberExpression(ast: MemberExpression, out: string[]): string[] {
      const code = super.astMemberExpression(ast, []).join("");
      const isThread = memberOfThis(ast.object) === "thread";
      out.push(isThread ? `gnThread(${code})` : code.replace(/^getMemoryOptimized/, "gnRead"));
      return out;
    }

    /** Only indices come here. A thread's number is exact as one, however large. */
    castValueToInteger(ast: GpuJs.Ast, out: string[]): string[] {
      const code = this.code(ast);
      const plain = /^gnThread\((threadId\.[xyz])\)$|^(\d+)\.0$/.exec(code);
      out.push(`int(${plain ? (plain[1] ?? plain[2]) : `gnIndex(${code})`})`);
      return out;
    }

    override astCallExpression(ast: CallExpression, out: string[]): string[] {
      const { callee } = ast;
      if (callee.type === "Identifier") this.getType(ast); // Settles the helper's types.
      const member = callee.type === "MemberExpression" && callee.property;
      const name = member && member.type === "Identifier" && forMath(member.name);
      if (!name) return super.astCallExpression(ast, out);
      const given = ast.arguments.map((part) => this.code(part));
      const isVariadic = /max|min/.test(name) && given.length > 0;
      out.push(isVariadic ? given.reduce((a, b) => `${name}(${a}, ${b})`) : `${name}(${given})`);
      return out;
    }

    override astReturnStatement(ast: ReturnStatement, out: string[]): string[] {
      if (this.returnType !== "Boolean") return super.astReturnStatement(ast, out);
      out.push(`return ${this.code(ast.argument)};`);
      return out;
    }

    override bareReturn(): string {
      return "return;";
    }

    override colorCall(parts: string[]): string {
      return `color(${parts.map((part) => `float(${part})`).join(", ")})`;
    }
  };
}
