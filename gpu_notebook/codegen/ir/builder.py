"""Writing a routine's instructions one after another."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Self

from gpu_notebook.codegen.ir.routine import If, Instruction, Nest, Routine, dtypes, target
from gpu_notebook.codegen.ir.values import Compute, Operand


class Builder:
    """It numbers new values from `first` on."""

    def __init__(self, first: int = 0) -> None:
        self.body: list[Instruction] = []
        self.dtypes: dict[int, str] = {}
        self.names: dict[int, str] = {}
        self._numbers = itertools.count(first)

    @classmethod
    def after(cls, routine: Routine) -> Self:
        """One that knows a routine's values and names, and has an empty body."""
        known = dtypes(routine)
        builder = cls(max([*known, *routine.names]) + 1)
        builder.dtypes, builder.names = known, dict(routine.names)
        return builder

    def new(self, dtype: str) -> int:
        name = next(self._numbers)
        self.dtypes[name] = dtype
        return name

    def dtype(self, operand: Operand) -> str:
        return self.dtypes[operand] if isinstance(operand, int) else operand.dtype

    def add(self, instruction: Instruction) -> None:
        self.body.append(instruction)

    def emit(self, dtype: str, op: str, *operands: Operand) -> int:
        name = self.new(dtype)
        self.body.append(Compute(name, dtype, op, operands))
        return name

    def cast(self, dtype: str, operand: Operand) -> Operand:
        return operand if self.dtype(operand) == dtype else self.emit(dtype, "cast", operand)

    @contextmanager
    def into(self, body: list[Instruction]) -> Iterator[None]:
        outer, self.body = self.body, body
        yield
        self.body = outer

    def when(
        self, condition: Operand, otherwise: Sequence[Instruction] = ()
    ) -> AbstractContextManager[None]:
        """What is written inside the `with` block runs only if the condition holds."""
        body: list[Instruction] = []
        self.add(If(condition, body, otherwise))
        return self.into(body)

    def rewrite(
        self, body: Sequence[Instruction], rule: Callable[[Instruction], Instruction | None]
    ) -> list[Instruction]:
        """In each instruction's place comes what `rule` writes here, and then what it returns.

        It sees a Nest before what is inside.
        """
        found: list[Instruction] = []
        with self.into(found):
            for old in body:
                new = rule(old)
                if isinstance(new, If):
                    arms = self.rewrite(new.body, rule), self.rewrite(new.otherwise, rule)
                    new = If(new.condition, *arms)
                elif isinstance(new, Nest):
                    new = dataclasses.replace(new, body=self.rewrite(new.body, rule))
                if new is not None:
                    found.append(new)
        return found


def pruned(body: Sequence[Instruction], live: set[int]) -> list[Instruction]:
    """Without what sets anything else."""
    kept = {None, *live}
    return Builder().rewrite(body, lambda x: x if target(x) in kept else None)
