"""The text of one LLVM function."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from gpu_notebook.cpu_runtime import abi

ABORT = "%abort"  # Leaves the function once a fault is recorded.
ATTRIBUTES = 'nounwind "no-builtins" "no-stack-arg-probe"'  # Of every function.
METADATA = '!0 = !{!"branch_weights", i32 2000, i32 1}'  # As for `__builtin_expect`.
Branch = Callable[[], str]  # Writes some code, and gives its result.


class Writer:
    def __init__(self) -> None:
        self.prologue: list[str] = []  # Runs once, before all of the body.
        self.body: list[str] = []
        self.label = "%entry"
        self._count = 0
        self._once: dict[str, str] = {}

    def name(self, prefix: str = "v") -> str:
        self._count += 1
        return f"%{prefix}{self._count}"

    def do(self, text: str) -> None:
        self.body.append(text)

    def value(self, text: str) -> str:
        name = self.name()
        self.body.append(f"{name} = {text}")
        return name

    def once(self, text: str) -> str:
        """A value that is computed in the prologue."""
        if text not in self._once:
            self._once[text] = self.name()
            self.prologue.append(f"{self._once[text]} = {text}")
        return self._once[text]

    def slot(self, type: str) -> str:
        """A variable. LLVM makes registers of these, and so builds the SSA form for us."""
        name = self.name("s")
        self.prologue.append(f"{name} = alloca {type}")
        return name

    def load(self, type: str, pointer: str) -> str:
        return self.value(f"load {type}, ptr {pointer}, align 1")

    def store(self, type: str, value: str, pointer: str) -> None:
        self.do(f"store {type} {value}, ptr {pointer}, align 1")

    def start(self, label: str) -> None:
        self.label = label
        self.body.append(f"{label[1:]}:")

    def jump(self, label: str) -> None:
        self.do(f"br label {label}")

    def branch(self, condition: str, yes: str, no: str, likely: bool = False) -> None:
        weights = ", !prof !0" if likely else ""
        self.do(f"br i1 {condition}, label {yes}, label {no}{weights}")

    def go_on_if(self, condition: str, otherwise: str, likely: bool = True) -> None:
        onward = self.name("l")
        self.branch(condition, onward, otherwise, likely)
        self.start(onward)

    @contextlib.contextmanager
    def when(self, condition: str, likely: bool = False) -> Iterator[None]:
        """What is written meanwhile runs only if the condition holds."""
        after = self.name("l")
        self.go_on_if(condition, after, likely)
        yield
        self.jump(after)
        self.start(after)

    def either(self, condition: str, type: str, yes: Branch, no: Branch, likely: bool) -> str:
        """Runs one of two. Gives its result, or "" if they have none."""
        first, second, after = (self.name("l") for _ in range(3))
        self.branch(condition, first, second, likely)
        incoming = []
        for label, write in (first, yes), (second, no):
            self.start(label)
            if result := write():
                incoming.append(f"[{result}, {self.label}]")
            self.jump(after)
        self.start(after)
        return self.value(f"phi {type} {', '.join(incoming)}") if incoming else ""

    def field(self, name: str, offset: int = 0) -> str:
        """A pointer to a field of the core's abi.Context."""
        offset += getattr(abi.Context, name).offset
        return self.once(f"getelementptr i8, ptr %context, i64 {offset}")

    def given(self, type: str, name: str, offset: int = 0) -> str:
        """A field of the context as it is when the function starts."""
        return self.once(f"load {type}, ptr {self.field(name, offset)}")

    def given_in(self, type: str, table: str, offset: int) -> str:
        """The same for an entry of a table that the context points at."""
        place = self.once(f"getelementptr i8, ptr {self.given('ptr', table)}, i64 {offset}")
        return self.once(f"load {type}, ptr {place}, align 1")

    def call(self, result: str, function: str, *arguments: str) -> str:
        """Call the runtime's function of that name, with the context first."""
        address = self.load("ptr", self.field(function))
        text = f"call {result} {address}({', '.join(('ptr %context', *arguments))})"
        if result != "void":
            return self.value(text)
        self.do(text)
        return ""
