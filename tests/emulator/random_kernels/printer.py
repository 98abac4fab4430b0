"""A random kernel as CUDA C++."""

import math
from textwrap import indent

from tests.emulator.random_kernels import tree
from tests.emulator.random_kernels.tree import BINS, INPUT_SIZE, INT, LONG, OWN, UINT, ULONG

_SUFFIXES = {INT: "", UINT: "u", LONG: "ll", ULONG: "ull"}
_HELPERS = """\
typedef unsigned long long u64;
__device__ void record(u64& trace, u64 value) { trace = (trace ^ trace >> 29) * 1000003 + value; }
template <class T> __device__ T noted(u64& trace, T v) { trace += 1 + (u64)v; return v; }
template <class T> __device__ void exchange(T& a, T& b) { T c = a; a = b; b = c; }
template <class T> __device__ T quotient(T a, T b) {
  return b == 0 ? a : b < 0 && b + 1 == 0 ? (T)(0 - (u64)a) : a / b;
}
template <class T> __device__ T modulus(T a, T b) {
  return b == 0 || (b < 0 && b + 1 == 0) ? 0 : a % b;
}
"""
_SET_UP = """\
const int tid = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
const unsigned gid = block * THREADS + tid;
u64 trace = 0;
const {given} *fixed = first + {middle}, *p = fixed, *q = second + {middle};
{own} left[{OWN}] = {{}}, right[{OWN}] = {{}}, *row = rows + gid * {OWN};
unsigned* column = columns + {column};
__shared__ {own} stashes[THREADS][{OWN}];
__shared__ unsigned tally[{BINS}];
{declare_shared}
{own} *stash = stashes[tid], *near = {near}, *far = {far};
for (int k = 0; k < {OWN}; k++) stash[k] = 0;
"""
_STATIC_SHARED = """\
__shared__ {0} ping[THREADS], pong[THREADS];
{0} *front = ping, *back = pong;"""
_DYNAMIC_SHARED = """\
extern __shared__ u64 arena[];
{0} *front = ({0}*)arena, *back = front + THREADS;"""
_FILL_SHARED = f"""\
front[tid] = back[tid] = tid;
if (tid < {BINS}) tally[tid] = 0;
__syncthreads();
"""
_EXIT = "{ traces[gid] = trace; return; }"


def print_kernel(kernel, guarded):
    """`guarded` holds the nodes whose plain spelling would be undefined."""
    return _Printer(kernel, guarded).unit()


class _Printer:
    def __init__(self, kernel, guarded):
        self.kernel = kernel
        self.guarded = guarded

    def unit(self):
        threads = math.prod(self.kernel.block)
        total = threads * math.prod(self.kernel.grid)
        parts = [f"constexpr int THREADS = {threads}, TOTAL = {total};\n{_HELPERS}"]
        return "\n".join([*parts, *map(self.function, self.kernel.functions), self.main()])

    def main(self):
        kernel = self.kernel
        given, own, shared = (kernel.memory[name].type.name for name in ("p", "left", "front"))
        set_up = _SET_UP.format(
            given=given,
            own=own,
            middle=INPUT_SIZE // 2,
            declare_shared=(_DYNAMIC_SHARED if kernel.dynamic_shared else _STATIC_SHARED).format(
                shared
            ),
            near=kernel.own_arrays[0],
            far=kernel.own_arrays[1],
            column="(TOTAL - 1 - gid)" if kernel.reversed_columns else "gid",
            OWN=OWN,
            BINS=BINS,
        )
        set_up += _FILL_SHARED if kernel.has_barriers else ""
        body = f"{set_up}{self.body(kernel.main)}traces[gid] = trace;\n"
        return (
            f"__global__ void kernel(int n, const {given}* first, const {given}* second,\n"
            f"    u64* traces, {own}* rows, unsigned* columns, u64* sums, int* peaks) {{\n"
            f"{indent(body, '  ')}}}\n"
        )

    def function(self, function):
        pointers = ", ".join(
            f"{'const ' * pointer.is_input}{pointer.type.name}* {name}"
            for name, pointer in self.kernel.memory.items()
            if name != "left"
        )
        own = ", ".join(f"{p.type.name} {p.name}" for p in function.parameters)
        body = f"{self.kernel.memory['left'].type.name} left[{OWN}] = {{}};\n{self.body(function)}"
        return (
            f"__device__ {function.attribute}{function.type.name} {function.name}({own},\n"
            f"    u64& trace, int tid, unsigned gid, int n,\n    {pointers}) {{\n"
            f"{indent(body, '  ')}}}\n"
        )

    def body(self, function):
        declarations = "".join(f"{v.type.name} {v.name} = 0;\n" for v in function.variables)
        return declarations + "".join(f"{self.statement(each)}\n" for each in function.body)

    def braces(self, statements):
        return "{\n" + indent("".join(f"{self.statement(s)}\n" for s in statements), "  ") + "}"

    def statement(self, node):
        text = self.text
        match node:
            case tree.Assign():
                return f"{self.assignment(node)};"
            case tree.Record():
                return f"record(trace, {text(node.value)});"
            case tree.Swap():
                return f"exchange({node.first.name}, {node.second.name});"
            case tree.Advance():
                return f"{node.pointer.name} += {text(node.distance)};"
            case tree.Atomic():
                value = f"({node.element.type.name}){text(node.value)}"
                call = f"atomic{node.operation}(&{text(node.element)}, {value});"
                return f"{node.target.name} = {call}" if node.target else call
            case tree.Barrier(form=""):
                return "__syncthreads();"
            case tree.Barrier():
                call = f"__syncthreads_{node.form}({text(node.predicate)} != 0)"
                return f"{node.target.name} = {call}{'' if node.form == 'count' else ' != 0'};"
            case tree.WarpOperation():
                return self.warp_operation(node)
            case tree.If():
                otherwise = f" else {self.braces(node.otherwise)}" if node.otherwise else ""
                return f"if ({text(node.condition)}) {self.braces(node.then)}{otherwise}"
            case tree.Switch():
                return self.switch(node)
            case tree.Loop():
                return self.loop(node)
            case tree.Labelled():
                return f"{self.braces(node.body)}\n{node.label}:;"
            case tree.Jump():
                plain = {"break": "break;", "continue": "continue;", "exit": _EXIT}
                return plain.get(node.to, f"goto {node.to};")
            case tree.Return():
                return f"return {text(node.value)};"
            case tree.Call():
                pointers = [name for name in self.kernel.memory if name != "left"]
                arguments = [*map(text, node.arguments), "trace, tid, gid, n", *pointers]
                return f"{node.target.name} = {node.function.name}({', '.join(arguments)});"
        raise TypeError(node)

    def assignment(self, node):
        return f"{self.text(node.target)} = {self.text(node.value)}"

    def switch(self, node):
        cases = "".join(
            f"{'default' if label is None else f'case {label}'}: {self.braces(body)}\n"
            for label, body in node.cases.items()
        )
        return f"switch ({self.text(node.value)}) {{\n{cases}}}"

    def loop(self, node):
        start, condition = self.assignment(node.start), self.text(node.condition)
        step = self.assignment(node.step)
        if entry := node.side_entry:
            skipped, rest = node.body[: entry.position], node.body[entry.position :]
            body = self.braces([tree.Labelled(entry.label, skipped), *rest])
            jump = f"if ({self.text(entry.condition)}) goto {entry.label};"
            return f"{start};\n{jump}\nfor (; {condition}; {step}) {body}"
        if node.keyword == "for":
            return f"for ({start}; {condition}; {step}) {self.braces(node.body)}"
        body = self.braces([node.step, *node.body])
        if node.keyword == "while":
            return f"{start};\nwhile ({condition}) {body}"
        return f"{start};\ndo {body} while ({condition});"

    def warp_operation(self, node):
        target, mask, value = node.target.name, self.text(node.mask), self.text(node.value)
        if node.offset is None:
            truth = "" if node.name == "ballot" else " != 0"
            return f"{target} = __{node.name}_sync({mask}, {value} != 0){truth};"
        offset, width = self.text(node.offset), node.width
        if node not in self.guarded:
            return f"{target} = __{node.name}_sync({mask}, {value}, {offset}, {width});"
        source = {
            "shfl": f"lane / {width} * {width} + by",
            "shfl_up": f"lane % {width} >= by ? lane - by : lane",
            "shfl_down": f"lane % {width} + by < {width} ? lane + by : lane",
            "shfl_xor": "lane ^ by",
        }[node.name]
        return (
            f"{{\n  int lane = tid % 32, by = {offset};\n"
            f"  auto got = __{node.name}_sync({mask}, {value}, by, {width});\n"
            f"  {target} = __ballot_sync({mask}, 1) >> ({source}) & 1 ? got : 0;\n}}"
        )

    def text(self, node):
        """An expression, in brackets if it needs them anywhere."""
        text = self.text
        match node:
            case tree.Literal():
                digits = f"{node.value}{_SUFFIXES[node.type]}"
                return f"({digits})" if node.value < 0 else digits
            case tree.Variable():
                return node.name
            case tree.Element():
                return f"{node.pointer.name}[{self.index(node)}]"
            case tree.Cast():
                return f"({node.type.name}){text(node.operand)}"
            case tree.Binary() if node in self.guarded:
                return self.guarded_binary(node)
            case tree.Binary() | tree.Logical():
                return f"({text(node.left)} {node.operator} {text(node.right)})"
            case tree.Choice():
                return f"({text(node.condition)} ? {text(node.then)} : {text(node.otherwise)})"
            case tree.Noted():
                return f"noted(trace, {text(node.operand)})"
        raise TypeError(node)

    def index(self, element):
        pointer, index = element.pointer, self.text(element.index)
        if element in self.guarded:
            index = f"({'' if pointer.is_input else '(unsigned)'}{index} % {pointer.size})"
        return f"{index} * {pointer.stride.name}" if pointer.stride else index

    def guarded_binary(self, node):
        type, left, right = node.type, self.text(node.left), self.text(node.right)
        if node.operator in "/%":
            helper = "quotient" if node.operator == "/" else "modulus"
            return f"{helper}<{type.name}>({left}, {right})"
        if node.operator == ">>":
            return f"({left} >> ({right} & {type.bits - 1}))"
        unsigned = "unsigned" if type.bits == 32 else "u64"
        right = f"({right} & {type.bits - 1})" if node.operator == "<<" else f"({unsigned}){right}"
        return f"({type.name})(({unsigned}){left} {node.operator} {right})"
