"""Rare paths as functions of their own, which leave their caller's registers as they are.

A call of the runtime may change every vector register. Even where it never runs, LLVM would keep a
hot loop's values in memory for its sake. A function that saves what it uses costs its caller
nothing, and is compiled once for all the accesses that need it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpu_notebook.emulator.emission.lanes import Vectors
from gpu_notebook.emulator.emission.writer import ATTRIBUTES, Writer
from gpu_notebook.toolchain.clang import Target

Body = Callable[..., str]  # Takes `Vectors` and the parameters' names, and gives the result.
# These are passed as i64. The callee may change an argument's register, and if that were `edx`,
# LLVM would let the caller count on `rdx` all the same.
_NARROW = "i1", "i4", "i8", "i16", "i32"


class Outlined:
    def __init__(self, target: Target, lanes: int, definitions: dict[str, str]) -> None:
        self._target, self._lanes, self.definitions = target, lanes, definitions

    def call(
        self, writer: Writer, name: str, body: Body, *arguments: str, is_rare: bool = True
    ) -> str:
        """Gives the function's flag. Each argument is a type and a value.

        One that is not rare is an ordinary function, since it would have too much to save.
        """
        name = f"{name}.{self._lanes}"  # A kernel's callees have one lane.
        convention, attribute = self._preserving() if is_rare else ("", "")
        types = [argument.rpartition(" ")[0] for argument in arguments]
        if name not in self.definitions:
            header = f"internal {convention} i1 @{name}({_formals(types)})"
            features = self._features() if attribute else ""
            attributes = f"noinline {attribute} {features} {ATTRIBUTES}"
            self.definitions[name] = self._definition(f"{header} {attributes}", body, types)
        words = (
            f"i64 {writer.value(f'zext {argument} to i64')}" if type in _NARROW else argument
            for type, argument in zip(types, arguments, strict=True)
        )
        actuals = ", ".join(("ptr %context", *words))
        return writer.value(f"call {convention} i1 @{name}({actuals}) {attribute}")

    def call_runtime(self, writer: Writer, function: str, *arguments: str) -> str:
        """As `Writer.call`, for one that gives a flag."""

        def body(vectors: Vectors, *names: str) -> str:
            typed = (f"{old.split()[0]} {new}" for old, new in zip(arguments, names, strict=True))
            return vectors.writer.call("i1", function, *typed)

        return self.call(writer, f"runtime.{function}", body, *arguments)

    def _preserving(self) -> tuple[str, str]:
        """A convention and an attribute. On x86 that convention would not cover AVX-512."""
        if self._target.architecture == "x86_64":
            return "", '"no_caller_saved_registers"'
        return "preserve_allcc", ""

    def _features(self) -> str:
        """LLVM would clear the registers' upper halves after it has restored them."""
        return f'"target-features"="{",".join((*self._target.features, "-vzeroupper"))}"'

    def _definition(self, header: str, body: Body, types: Sequence[str]) -> str:
        writer = Writer()
        writer.start("%start")
        names = [
            writer.value(f"trunc i64 %p{n} to {type}") if type in _NARROW else f"%p{n}"
            for n, type in enumerate(types)
        ]
        result = body(Vectors(writer, self._lanes), *names)
        code = *writer.prologue, "br label %start", *writer.body, f"ret i1 {result}"
        return "\n".join([f"define {header} {{", "entry:", *code, "}"])


def _formals(types: Sequence[str]) -> str:
    words = ("i64" if type in _NARROW else type for type in types)
    return ", ".join(["ptr %context", *(f"{type} %p{n}" for n, type in enumerate(words))])
