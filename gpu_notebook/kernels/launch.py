"""Kernels that have a signature and are launched as `kernel[grid, block](*args)`.

A launch takes the fast path if it can. Any other is checked in full, and becomes a bound launch.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gpu_notebook.backends.interface import Device, Function, LaunchShape, UserLaunch
from gpu_notebook.backends.selection import resolve
from gpu_notebook.backends.signature import Signature
from gpu_notebook.errors import DeviceError, TapeError
from gpu_notebook.kernels import effects, shapes
from gpu_notebook.kernels.arguments import Call, Memory, replace_arrays, spelled
from gpu_notebook.kernels.bound import BoundLaunch
from gpu_notebook.kernels.fast_path import FastPath, Shortcut, never
from gpu_notebook.kernels.layouts import signature_text
from gpu_notebook.kernels.module import Kernel, Launch, Module
from gpu_notebook.kernels.textures import Texture
from gpu_notebook.kernels.timing import Timing, check_not_recording
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support import debugging
from gpu_notebook.support.tracebacks import drop_frames, public
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.arrays import TensorArray, copy_of
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.tutor import profiling
from gpu_notebook.tutor.profile import Profile

_MAX_SHAPES = 1024  # A kernel keeps the launches of so many.


class GridKernel(Kernel):
    """A compiled kernel. Launch it as `kernel[grid, block](*args)`."""

    _wording = shapes.CUDA_WORDING

    def __init__(self, module: Module, function: Function, signature: Signature) -> None:
        super().__init__(module, signature.name, [p.name for p in signature.parameters])
        self._device, self._function, self._signature = module._build.device, function, signature
        self._launches: dict[object, GridLaunch] = {}
        self._fast_path: FastPath | None = None
        self._shortcut: Shortcut = never
        debugging.dump(f"signature of {self._name}", lambda: signature_text(signature))

    def __getitem__(self, shape: Any) -> Launch:
        if Visit.current is not None and (copy := Visit.current.copy_of(self)):
            return copy[shape]
        try:
            return self._launches[shape]
        except (KeyError, TypeError):
            pass
        try:
            parsed = shapes.parse(self._name, shape)
            launch = self._launches.get(parsed) or GridLaunch(self, parsed)
        except Exception as error:  # As `public` does, without the cost of its call.
            drop_frames(error)
            raise
        if len(self._launches) >= _MAX_SHAPES:
            self._launches.clear()
        try:
            self._launches[shape] = launch
        except TypeError:  # A list cannot be a key.
            self._launches[parsed] = launch
        return launch

    def _spelled(self) -> str:
        return spelled(self._signature)

    def _check_shape(self, shape: LaunchShape, device: Device, function: Function) -> None:
        if found := shapes.violation(shape, device.limits, function, self._wording):
            rule, facts = found
            problem = rule.format(**facts, kernel=self._name, device=device.name)
            raise ValueError(f"{self._name}: {problem}")

    def _check_arguments(self, values: Sequence[Any]) -> Call:
        """The full checks, which also open the fast path to later launches like this one."""
        self._check_current()
        call = Call(self._device, self._signature, values)
        if self._fast_path is None:
            definitions = self._definitions()
            self._fast_path = FastPath(self._device, self._function, self._signature, definitions)
            self._shortcut = self._fast_path.launch
        self._fast_path.learn(call.values)
        return call

    def _rebuilt_for(self, cpu: Device) -> Function:
        """For the profiler: the same kernel, compiled for `cpu`."""
        raise DeviceError(
            f"the profiler runs only on cpu, which cannot run {self._module._build.language.title}"
            "; `.time(...)` does work"
        )

    def _bind(
        self, shape: LaunchShape, arguments: Sequence[Any], written: Sequence[Any]
    ) -> BoundLaunch:
        prepare = partial(UserLaunch, self._function, shape, arguments)
        return BoundLaunch(self, prepare, written, {"shape": shape, "arguments": arguments})

    def _rebind(self, saved: Mapping[str, Any], written: Sequence[Storage]) -> BoundLaunch:
        shape = shapes.parse(self._name, tuple(saved["shape"]))
        checked = shapes.from_another_gpu(shape, self._function)
        self._check_shape(checked, self._device, self._function)
        self._check_count(len(saved["arguments"]), len(self._signature.parameters))
        return self._bind(shape, saved["arguments"], written)


class GridLaunch(Launch):
    """A kernel with its launch shape. Call it with the kernel's arguments."""

    def __init__(self, kernel: GridKernel, shape: LaunchShape) -> None:
        kernel._check_shape(shape, kernel._device, kernel._function)
        self._kernel, self._shape = kernel, shape
        self._launcher = kernel._function.launcher(shape) if all(shape.grid) else None

    def __call__(self, *args: Any) -> None:
        try:
            if state.recording is not None:
                self._record(state.recording, args)
            elif self._launcher is None or not self._kernel._shortcut(self._launcher, args):
                self._launch_with_copies(args)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)  # As `public` does, without the cost of its call.
            raise

    @public
    def time(self, *args: Any) -> Timing:
        check_not_recording()
        call = self._checked(args)
        return self._staged(call).time() if call else Timing(0.0, 0.0)

    @public
    def profile(self, *args: Any, block: int | Sequence[int] = 0, warp: int = 0) -> Profile:
        if state.recording is not None:
            raise TapeError("a kernel cannot be profiled while a tape records; do that outside it")
        kernel, launch = self._kernel, self._on_cpu(args)
        text = kernel.module._build.settings.text
        with kernel._device.restoring(launch.overwritten()):
            return profiling.profile(kernel.name, text, kernel.device, launch.bind(), block, warp)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._kernel, tuple(self._shape))

    def __repr__(self) -> str:
        grid, block, shared_bytes = self._shape
        shape = f"{grid}, {block}, {shared_bytes}" if shared_bytes else f"{grid}, {block}"
        name = self._kernel.name
        return f"<{name}[{shape}], not launched until it is called with its arguments>"

    def _checked(self, args: Sequence[Any]) -> Call | None:
        """None if the grid is empty."""
        call = self._kernel._check_arguments(args)
        if self._launcher is not None:
            return call
        sizes = [memory.array.nbytes for memory in call.memories.values()]
        shapes.warn_of_empty_grid(self._kernel.name, self._shape, sizes)
        return None

    def _staged(self, call: Call) -> BoundLaunch:
        launch = self._kernel._bind(self._shape, call.stage(), call.written())
        launch.launcher = self._launcher
        return launch

    def _on_cpu(self, args: Sequence[Any]) -> BoundLaunch:
        """For the tutor, which needs the emulator. Another device's arrays are copied there."""
        kernel, cpu = self._kernel, resolve("cpu")
        call = kernel._check_arguments(args)
        if kernel._device is cpu:
            return self._staged(call)
        function = kernel._rebuilt_for(cpu)
        kernel._check_shape(shapes.from_another_gpu(self._shape, function), cpu, function)
        prepare = partial(UserLaunch, function, self._shape, call.stage_copies(cpu))
        return BoundLaunch(kernel, prepare, [], {})

    def _launch_with_copies(self, args: Sequence[Any]) -> None:
        if Visit.current is not None and (copy := Visit.current.copy_of(self._kernel)):
            copy[tuple(self._shape)](*args)
        elif call := self._checked(args):
            launch, torch_writes = self._staged(call), effects.TorchWrites(call)
            effects.before_launch(launch.name, call)
            launch.run()
            torch_writes.report(self._kernel._device)
            call.finish(self._kernel._function.may_write)

    def _record(self, recording: Recording, args: Sequence[Any]) -> None:
        """A launch takes whole storages, so it gets a copy of a view, which is written back."""
        if not (call := self._checked(args)):
            return
        kernel = self._kernel
        if any(isinstance(value, Texture) for value in args):
            raise TapeError(f"{kernel.name}: a tape cannot hold a texture; launch it outside")
        kernel._note_use(recording, [*args, *call.arrays])
        storages = {memory: self._storage(memory) for memory in call.memories.values()}
        written = {memory: storage for memory, storage in storages.items() if memory.is_written}
        effects.before_launch(kernel.name, call)
        arguments = replace_arrays(call.checked, Memory, storages.__getitem__)
        kernel._bind(self._shape, arguments, list(written.values())).run()
        for memory, storage in written.items():
            if isinstance(memory.array, TensorArray) and memory.array.elements.base is not storage:
                dispatch.overwrite(memory.array.elements, storage)
        recording.note_views(*(x._storage for x in call.arrays if isinstance(x, Tensor)))

    def _storage(self, memory: Memory) -> Storage:
        """For a tape. Any array but a tensor is copied as it is now."""
        if isinstance(memory.array, TensorArray):
            elements = memory.array.elements
            return elements.base if elements.is_whole else dispatch.copy(elements)
        if memory.is_written:
            raise TapeError(
                f"{self._kernel.name}: in a tape, `{memory.name}` must be a tensor, because the "
                "kernel may write it at each step. Pass `gn.tensor(array)`, or declare it `const`."
            )
        return copy_of(memory.array, self._kernel._device)
