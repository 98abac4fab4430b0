"""The Module of JavaScript source, and its kernels."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from gpu_notebook.backends.arrays import unlabeled
from gpu_notebook.backends.selection import for_kernels
from gpu_notebook.frontends.javascript import values
from gpu_notebook.frontends.javascript.image import Image
from gpu_notebook.frontends.javascript.script import RESULT, Request, Script, Settings
from gpu_notebook.kernels import inputs, pickling
from gpu_notebook.kernels.kernel import Kernel
from gpu_notebook.kernels.module import Module
from gpu_notebook.kernels.timing import Timing, check_not_recording
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.memo import Memo
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.arrays import TensorArray
from gpu_notebook.tensors.ops.operands import stacked
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.ufuncs.functions import ScalarFunction


def compile_js(
    source: str,
    device: str | None,
    check: bool,
    options: Iterable[str],
    output: Sequence[int] | None,
    constants: Mapping[str, Any] | None,
) -> JsModule:
    text, flags = inputs.source_text(source), inputs.compiler_options(options)
    settings = Settings(text, values.constants(constants), bool(check), flags)
    sizes = None if output is None else values.output(output)
    return JsModule(_script(device, settings), sizes, device)


def _script(name: str | None, settings: Settings) -> Script:
    device = for_kernels(name, settings.check)
    if device.name == "browser":
        from gpu_notebook.frontends.javascript.in_browser import BrowserScript

        return BrowserScript(device, settings)
    from gpu_notebook.frontends.javascript.native import NativeScript

    return NativeScript(device, settings)


def _rebuild(
    device: str | None,
    text: str,
    check: bool,
    options: tuple[str, ...],
    output: tuple[int, ...] | None,
    constants: tuple[tuple[Any, ...], ...],  # Name, shape, dtype and bytes.
) -> JsModule:
    def build() -> JsModule:
        given: Any = {name: np.ndarray(*layout) for name, *layout in constants}
        return compile_js(text, device, check, options, None, given)

    key = for_kernels(device, check), text, check, options, constants
    first = pickling.received.get(key, build)
    script = copy.copy(first._script)  # It shares what has been compiled.
    script.outdated = {}
    module = JsModule(script, output, device)
    module._memo, module._lock = first._memo, first._lock
    return module


class JsModule(Module):
    """Compiled JavaScript. `module["name"]` is a kernel, and iterating gives their names."""

    def __init__(self, script: Script, output: tuple[int, ...] | None, named: str | None) -> None:
        self._script, self._output, self._named_device = script, output, named
        self._kernels = {name: JsKernel(self, name) for name in script.kernels}
        self._memo = Memo()
        self._lock = new_lock()  # A call may compile, which threads must not do twice.

    @property
    def device(self) -> str:
        """The name of the device that it was compiled for."""
        return self._script.device.name

    @public
    def ptx(self) -> str:
        """The PTX of what `source` gives."""
        return self._script.ptx()

    @public
    def source(self) -> str:
        """The generated code: for the calls so far, or before any for small arrays and floats."""
        return self._script.source()

    def _recipe(self) -> pickling.Recipe:
        text, constants, check, options = self._script.settings
        arrays = {name: np.asarray(values.plain(x)) for name, x in sorted(constants.items())}
        given = tuple((name, x.shape, x.dtype.str, x.tobytes()) for name, x in arrays.items())
        device = self.device if check or self._named_device else pickling.Current()
        return pickling.Recipe(_rebuild, device, (text, check, options, self._output, given))

    def _extended(self, text: str) -> JsModule:
        """Its source and some more, with the same constants."""
        settings = self._script.settings
        extended = settings._replace(text=settings.text + text)
        return self._memo.get(text, lambda: JsModule(_script(self.device, extended), None, None))

    def _can_change(self) -> bool:
        return bool(self._live_constants())

    def _live_constants(self) -> list[Tensor]:
        constants = self._script.settings.constants.values()
        return [x.tensor for x in constants if isinstance(x, TensorArray)]

    def _scalar_names(self) -> list[str]:
        from gpu_notebook.frontends.javascript import ufuncs

        return list(ufuncs.functions(self))

    def _scalar_function(self, name: str, keeps_nan: bool) -> ScalarFunction:
        from gpu_notebook.frontends.javascript import ufuncs

        return ufuncs.JsFunction(self, name, keeps_nan)

    def _place(self) -> str:
        return self._script.place

    def _names(self) -> list[str]:
        return list(self._kernels)


class JsKernel(Kernel):
    """A JavaScript function that gives one element of its result in each thread."""

    _module: JsModule

    def __init__(self, module: JsModule, name: str) -> None:
        super().__init__(module, name, None)
        self._script = module._script

    @public
    def __call__(
        self,
        *arguments: Any,
        output: Sequence[int] | int | None = None,
        maps: Iterable[str] | str | None = None,
        pipeline: bool = False,
    ) -> Any:
        """Run it for `output`, which is `[x]`, `[x, y]` or `[x, y, z]` threads.

        The result is of the arguments' kind; with `pipeline` it is a Tensor, which stays on the
        device. With `maps`, names of helpers, it is a dict of "result" and what each helper
        returned last in each thread.
        """
        if Visit.current is not None and (moved := Visit.current.copy_of(self)):
            return moved(*arguments, output=output, maps=maps, pipeline=pipeline)
        arguments = tuple(stacked(unlabeled(x)) for x in arguments)
        request = self._request(arguments, output, maps)
        if state.recording is not None:
            self._note_use(state.recording, arguments)
        with self._module._lock:
            arrays, is_image = self._script.run(request)
        found = {}
        for name, array in arrays.items():
            if pipeline or state.recording is not None or self._has_gradient(()):
                array = array if isinstance(array, Tensor) else ops.tensor(array)
            else:
                array = values.like(array, [] if is_image and name == RESULT else arguments)
            if isinstance(array, Tensor):
                self._track(array, arguments)
            found[name] = Image(array) if is_image and name == RESULT else array
        return found[RESULT] if maps is None else found

    @public
    def time(self, *arguments: Any, output: Sequence[int] | int | None = None) -> Timing:
        """Time the kernel alone, over several runs."""
        check_not_recording()
        request = self._request(tuple(map(unlabeled, arguments)), output, None)
        with self._module._lock:
            return self._script.time(request)

    @public
    def __getitem__(self, shape: Any) -> NoReturn:
        listed = "".join(f"{name}, " for name in self._script.kernels[self._name])
        raise TypeError(
            f"{self._name} is a JavaScript kernel, which has no grid or block: "
            f"write result = {self._name}({listed}output=[x, y])"
        )

    @public
    def specialize(self, *arguments: Any) -> NoReturn:
        """Only C++ has templates."""
        raise TypeError(f"{self._name} is not a template; call it as it is")

    def _check_current(self) -> None:
        self._script.check_current(self._name)

    def _request(self, arguments: Sequence[Any], output: Any, maps: Any) -> Request:
        name, parameters = self._name, self._script.kernels[self._name]
        self._check_current()
        if len(arguments) != len(parameters):
            count = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
            raise TypeError(f"{self._spelled()} takes {count}, not {len(arguments)}")
        sizes = self._module._output if output is None else values.output(output)
        if sizes is None:
            raise TypeError(
                f"{name} needs the size of its result: call {name}(..., output=[x, y]), "
                "or compile it with `--output X,Y`"
            )
        helpers = list(maps) if isinstance(maps, Iterable) and not isinstance(maps, str) else [maps]
        if maps is not None and not all(isinstance(x, str) and x != RESULT for x in helpers):
            raise TypeError(f"maps must be names of helpers other than {RESULT!r}, not {maps!r}")
        pairs = zip(parameters, arguments, strict=True)
        given = [values.value(f"{name}: `{parameter}`", x) for parameter, x in pairs]
        return Request(name, given, sizes, () if maps is None else tuple(dict.fromkeys(helpers)))

    def _spelled(self) -> str:
        return f"{self._name}({', '.join(self._script.kernels[self._name])})"

    def _retire(self, reason: str) -> None:
        self._script.outdated[self._name] = reason
        self._definition.replace()
