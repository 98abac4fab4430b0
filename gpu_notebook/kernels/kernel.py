"""Kernel: one `__global__` function or template, and the ways to launch it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda.declarations import Declaration
from gpu_notebook.kernels import effects, shapes
from gpu_notebook.kernels.arguments import declarator, spelled
from gpu_notebook.kernels.inputs import template_arguments
from gpu_notebook.kernels.launch import Compiled, Launch
from gpu_notebook.kernels.pickling import later
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.tracebacks import drop_frames, public
from gpu_notebook.tape.recording import Recording
from gpu_notebook.tensors import assumptions, autograd
from gpu_notebook.tensors.ops import has_gradient
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor

if TYPE_CHECKING:
    from gpu_notebook.kernels.module import Module

_MAX_SHAPES = 1024


class Definition:
    """Stands for the text of a cell. Running the same text again gives the same one."""

    def __init__(self) -> None:
        self.replacements = 0

    def replace(self) -> None:
        self.replacements += 1
        assumptions.note_change()


class Kernel:
    """A kernel of a Module. Launch it as `kernel[grid, block](*args)`."""

    __module__ = "gpu_notebook"
    __iter__ = None  # Or Python would iterate by indexing.
    _noun = "kernel"

    def __init__(
        self,
        module: Module,
        name: str,
        compiled: Compiled | None,
        template: Declaration | None = None,
    ) -> None:
        self._module = module
        self._name = name
        self._compiled = compiled  # None for a template.
        self._template = template
        self._launches: dict[object, Launch] = {}
        self._instances: dict[str, Kernel] = {}
        self._outdated: str | None = None
        self._definition = Definition()
        self._lock = new_lock()

    @property
    def name(self) -> str:
        """Its name in C++, such as `saxpy` or `ns::sum<float, 256>`."""
        return self._name

    @property
    def module(self) -> Module:
        """The module that it belongs to, which also has its variables."""
        return self._module

    @property
    def device(self) -> str:
        """The name of the device that it runs on."""
        return self._module.device

    def __getitem__(self, shape: Any) -> Launch:
        """`[grid, block]` or `[grid, block, shared_bytes]`, with ints or tuples of ints."""
        if Visit.current is not None and (copy := Visit.current.copy_of(self)):
            return cast(Launch, copy[shape])
        try:
            return self._launches[shape]
        except (KeyError, TypeError):
            pass
        try:
            return self._remember(shape)
        except Exception as error:
            drop_frames(error)
            raise

    def __call__(self, *launch: Any, **keywords: Any) -> None:
        """CuPy's spelling: `kernel(grid, block, args, shared_mem=0)`."""
        try:
            if keywords or len(launch) != 3 or type(launch[2]) is not tuple:
                shape, args = self._cupy_spelling(launch, keywords)
            else:
                shape, args = launch[:2], launch[2]
            self[shape](*args)
        except Exception as error:  # As `public` does, without the cost of its call.
            drop_frames(error)
            raise

    @public
    def specialize(self, *arguments: Any) -> Kernel:
        """An instance of a template, from C++ text, numbers or NumPy dtypes: `("float", 256)`."""
        if self._compiled is not None:
            raise TypeError(f"{self._name} is not a template; launch it as it is")
        return self._instance(template_arguments(arguments, self._name))

    def _instance(self, text: str) -> Kernel:
        with self._lock:
            self._check_current()
            if text not in self._instances:
                compiled = self._module._instantiate(self._name, text)
                self._instances[text] = Kernel(self._module, self._name + text, compiled)
                self._instances[text]._definition = self._definition
            return self._instances[text]

    def __repr__(self) -> str:
        return f"<{self._noun} {self._spelled()} on {self._module._place()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_current()
        return later, (type(self), _find, self._module, self._name)

    def _in(self, module: Module) -> Kernel:
        """The same kernel in a copy of its module."""
        self._check_current()
        return _find(module, self._name)

    def _check_current(self) -> None:
        if self._outdated:
            raise CompileError(self._outdated)

    def _has_gradient(self, arguments: Sequence[Any]) -> bool:
        """Whether a call's result must be a tensor, so that `_track` can mark it."""
        inputs = [*arguments, *self._module._live_constants()]
        return state.tracks_gradients and has_gradient(inputs)

    def _track(self, result: Tensor, arguments: Sequence[Any]) -> Tensor:
        """Make a backward pass through the result raise, rather than miss a gradient."""
        if result.dtype.kind == "f" and self._has_gradient(arguments):
            refusal = effects.no_gradient(f"{self._noun} {self._name}")
            autograd.block(self._name, result, refusal, arguments)
        return result

    def _note_use(self, recording: Recording, arguments: Sequence[Any]) -> None:
        """A tape is out of date once this cell, or an array that it copies, has changed."""

        def read() -> tuple[int, ...]:
            definitions = self._definition, self._module._definition
            return tuple(definition.replacements for definition in definitions)

        def explain(old: object, new: object) -> str:
            return f"the cell of the {self._noun} {self._name} has changed or failed since"

        recording.assumptions.settings[self] = assumptions.Setting(read, explain)
        for argument in {id(x): x for x in arguments}.values():
            recording.assumptions.note_operand(self._name, argument)

    def _new_launch(self, shape: LaunchShape) -> Launch:
        return Launch(self._compiled or self._default_instance(), shape)

    def _remember(self, shape: Any) -> Launch:
        launch = self._new_launch(shapes.parse(self._name, shape))
        launch._kernel = self
        if len(self._launches) >= _MAX_SHAPES:
            self._launches.clear()
        with suppress(TypeError):  # A list cannot be a key.
            self._launches[shape] = launch
        return launch

    def _default_instance(self) -> Compiled:
        """A template whose parameters all have defaults needs no `specialize`."""
        declared = self._template.template if self._template else None
        if declared is None or "=" in declared.split(",")[0]:
            return cast(Compiled, self.specialize()._compiled)
        raise TypeError(
            f"{self._name} is a template: give its {declared} first, as in "
            f"{self._name}.specialize(...)[grid, block](...)"
        )

    def _cupy_spelling(
        self, launch: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[tuple[Any, ...], Sequence[Any]]:
        names = ("grid", "block", "args", "shared_mem")
        given = {"shared_mem": 0, **dict(zip(names, launch, strict=False)), **keywords}
        fits = len(launch) <= len(names) and keywords.keys() <= set(names[len(launch) :])
        if fits and len(given) == len(names) and isinstance(given["args"], tuple | list):
            return (given["grid"], given["block"], given["shared_mem"]), given["args"]
        parameters = self._compiled.signature.parameters if self._compiled else ()
        listed = ", ".join(p.name for p in parameters) if self._compiled else "..."
        packed = f"({listed},)" if len(parameters) == 1 else f"({listed})"
        raise TypeError(
            f"{self._name} needs a launch shape: write {self._name}[grid, block]({listed}), "
            f"or {self._name}(grid, block, {packed}, shared_mem=0)"
        )

    def _spelled(self) -> str:
        if self._compiled is not None:
            return spelled(self._compiled.signature)
        if self._template is None:
            return f"{self._name}<...>(...)"
        parameters = ", ".join(declarator(p.type, p.name) for p in self._template.parameters)
        return f"{self._name}{self._template.template}({parameters})"

    def _retire(self, reason: str) -> None:
        """Make it refuse to run, with its instances and the launches that users have kept."""
        with self._lock:
            self._outdated = reason
        self._definition.replace()
        if self._compiled is not None:
            self._compiled.retire(reason)
        for instance in self._instances.values():
            instance._retire(reason)


def _find(module: Module, name: str) -> Kernel:
    plain, bracket, rest = name.partition("<")
    kernel = module._kernels[plain]
    return kernel._instance(bracket + rest) if bracket else kernel
