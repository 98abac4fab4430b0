"""A compiled kernel with a launch shape: what `kernel[grid, block]` gives."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpu_notebook.backends.arrays import is_from, is_lazy, unlabeled
from gpu_notebook.backends.interface import Argument, Buffer, Device, Function, LaunchShape
from gpu_notebook.backends.signature import Signature
from gpu_notebook.errors import CompileError, TapeError
from gpu_notebook.frontends.cuda.variables import Variables
from gpu_notebook.kernels import bound, effects, shapes
from gpu_notebook.kernels.arguments import Call
from gpu_notebook.kernels.fast_path import Shortcut, Shortcuts, never
from gpu_notebook.kernels.timing import Timing, check_not_recording, measure
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support.tracebacks import drop_frames, public
from gpu_notebook.tape.recording import Recording
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.tutor import profiling
from gpu_notebook.tutor.profile import Profile

if TYPE_CHECKING:
    from gpu_notebook.kernels.kernel import Kernel

_USUAL = (np.ndarray, Tensor, int, float)


class Compiled:
    """A kernel on its device, and what all its launches share."""

    def __init__(
        self,
        device: Device,
        function: Function,
        signature: Signature,
        variables: Variables,
    ) -> None:
        self.device = device
        self.function = function
        self.signature = signature
        self.variables = variables
        self.shortcut: Shortcut = never
        self._shortcuts: Shortcuts | None = None
        self._outdated: str | None = None

    def check(self, values: Sequence[Any]) -> Call:
        """The full checks, which also open the short cut to later launches like this one."""
        self.check_current()
        values = [_in_memory(self.signature.name, value) for value in values]
        call = Call(self.device, self.signature, values)
        if self._shortcuts is None:
            self._shortcuts = Shortcuts(self.device, self.signature)
            self.shortcut = self._shortcuts.check
        self._shortcuts.learn(values)
        return call

    def check_current(self) -> None:
        if self._outdated:
            raise CompileError(self._outdated)

    def retire(self, reason: str) -> None:
        """Refuse all later launches."""
        self._outdated = reason
        self.shortcut = never


def _in_memory(kernel: str, value: Any) -> Any:
    if isinstance(value, _USUAL):
        return value
    if is_lazy(value):
        raise TypeError(
            f"{kernel} takes arrays in memory, but got one of Dask's. Launch it on each chunk with "
            "`map_blocks` or `map_overlap`, or pass the result of `.compute()`."
        )
    if is_from(value, "xarray", "Dataset"):
        raise TypeError(f"{kernel} got a Dataset; pass one of its variables: {list(value)}")
    return unlabeled(value)


class Launch:
    """A kernel with its launch shape. Call it with the kernel's arguments."""

    __slots__ = ("_compiled", "_kernel", "_launcher", "_shape")
    _kernel: Kernel  # Set by the kernel that makes it.

    def __init__(self, compiled: Compiled, shape: LaunchShape) -> None:
        shapes.check(compiled.signature.name, shape, compiled.device.limits, compiled.function)
        self._compiled = compiled
        self._shape = shape
        self._launcher = (
            compiled.function.launcher(shape)
            if all(shape.grid)
            else functools.partial(_launch_nothing, compiled.signature.name, shape)
        )

    def __call__(self, *args: Any) -> None:
        try:
            if state.recording is not None:
                self._record(state.recording, args)
            elif (arguments := self._compiled.shortcut(args)) is None:
                self._launch_with_copies(args)
            else:
                self._launcher(arguments)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)  # As `public` does, without the cost of its call.
            raise

    def _launch_with_copies(self, args: Sequence[Any]) -> None:
        if Visit.current is not None and (copy := Visit.current.copy_of(self._kernel)):
            copy[tuple(self._shape)](*args)
            return
        if call := self._checked(args):
            arguments, torch_writes = call.stage(), effects.TorchWrites(call)
            effects.before_launch(self._compiled.signature.name, call)
            self._launch_staged(arguments)
            torch_writes.report(self._compiled.device)
            call.finish()

    def _record(self, recording: Recording, args: Sequence[Any]) -> None:
        if call := self._checked(args):
            self._kernel._note_use(recording, [*args, *call.arrays])
            bound.record(recording, self._compiled, self._shape, call)

    def _checked(self, args: Sequence[Any]) -> Call | None:
        """None if the grid is empty."""
        call = self._compiled.check(args)
        if all(self._shape.grid):
            return call
        sizes = [memory.array.nbytes for memory in call.memories.values()]
        shapes.warn_of_empty_grid(self._compiled.signature.name, self._shape, sizes)
        return None

    def _launch_staged(self, arguments: Sequence[Argument]) -> None:
        self._launcher(arguments)

    @public
    def time(self, *args: Any) -> Timing:
        """Time the kernel alone, over several runs. Arrays and variables are left as they were."""
        check_not_recording()
        compiled = self._compiled
        if not (call := self._checked(args)):
            return Timing(0.0, 0.0)
        arguments = call.stage()
        written = call.written() + compiled.variables.writable()
        return measure(
            compiled.device, lambda: compiled.function.time(self._shape, arguments), written
        )

    @public
    def profile(self, *args: Any, block: int | Sequence[int] = 0, warp: int = 0) -> Profile:
        """Run once on `cpu`, counting each line's sectors, bank conflicts, branches and FLOPs.

        `block` (a `blockIdx`) and `warp` choose whose requests are shown. Arrays and variables are
        left as they were.
        """
        if state.recording is not None:
            raise TapeError("a kernel cannot be profiled while a tape records; do that outside it")
        return profiling.profile(
            self._compiled, self._shape, self._compiled.check(args), block, warp
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._kernel, tuple(self._shape))

    def __repr__(self) -> str:
        grid, block, shared_bytes = self._shape
        shape = f"{grid}, {block}, {shared_bytes}" if shared_bytes else f"{grid}, {block}"
        name = self._compiled.signature.name
        return f"<{name}[{shape}], not launched until it is called with its arguments>"


def _launch_nothing(kernel: str, shape: LaunchShape, arguments: Sequence[Argument]) -> None:
    shapes.warn_of_empty_grid(kernel, shape, [x.nbytes for x in arguments if isinstance(x, Buffer)])
