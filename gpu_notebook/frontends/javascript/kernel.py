"""The Module of JavaScript source, and its kernels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

import numpy as np

from gpu_notebook.backends.arrays import unlabeled
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import DeviceError
from gpu_notebook.frontends.cuda.declarations import without_comments
from gpu_notebook.frontends.javascript import ufuncs, values
from gpu_notebook.frontends.javascript.image import Image
from gpu_notebook.frontends.javascript.script import RESULT, Request, Script
from gpu_notebook.kernels.arguments import like
from gpu_notebook.kernels.inputs import Settings
from gpu_notebook.kernels.module import Kernel, Module, Values
from gpu_notebook.kernels.pickling import Current
from gpu_notebook.kernels.timing import Timing, check_not_recording
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support.memo import Memo
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.arrays import TensorArray
from gpu_notebook.tensors.ops.operands import stacked
from gpu_notebook.tensors.recording import Launch
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.ufuncs.ufunc import UfuncModule

if TYPE_CHECKING:
    from gpu_notebook.frontends.javascript.native import NativeScript

_FUNCTION = re.compile(
    r"\bfunction\b\s*(\w*)|\b(?:const|let|var)\s+(\w+)\s*=\s*(?:function\b|[\w\s,()]*=>)"
)


def guess_kernels(text: str) -> list[str]:
    """The names of functions, in text so broken that no parser can be trusted."""
    found = _FUNCTION.findall(without_comments(text))
    return [named or bound or "kernel" for named, bound in found]


class _FrozenConstants(NamedTuple):
    arrays: tuple[tuple[Any, ...], ...]  # Name, shape, dtype and bytes.


class JsModule(UfuncModule):
    """Compiled JavaScript. `module["name"]` is a kernel, and iterating gives their names."""

    def _compile(self, values: Values | None) -> dict[str, Kernel]:
        self._script = self._build.memo.get("script", self._new_script)
        return {name: JsKernel(self, name) for name in self._script.kernels}

    @public
    def ptx(self) -> str:
        """The PTX of what `source` gives."""
        return self._script.ptx()

    @public
    def source(self) -> str:
        """The generated code: for the calls so far, or before any for small arrays and floats."""
        return self._script.source()

    @staticmethod
    def _prepared(settings: Settings) -> Settings:
        if settings.defines:
            raise ValueError("JavaScript has no macros: use constants, as in `--constant N=4`")
        constants = settings.constants
        if isinstance(constants, _FrozenConstants):
            constants = {name: np.ndarray(*layout) for name, *layout in constants.arrays}
        output = None if settings.output is None else values.output(settings.output)
        return settings._replace(output=output, constants=values.constants(constants))

    def _new_script(self) -> Script:
        if self._build.device.runs_in_page:
            from gpu_notebook.frontends.javascript.in_browser import BrowserScript

            return BrowserScript(self._build.device, self._build.settings)
        from gpu_notebook.frontends.javascript.native import NativeScript  # It needs tree-sitter.

        return NativeScript(self._build.device, self._build.settings)

    def _snapshot(self) -> tuple[Settings, Values]:
        settings = self._build.settings
        arrays = {name: np.asarray(values.plain(x)) for name, x in settings.constants.items()}
        frozen = sorted((name, x.shape, x.dtype.str, x.tobytes()) for name, x in arrays.items())
        return settings._replace(constants=_FrozenConstants(tuple(frozen))), {}

    def _destination(self) -> str | Current:
        """Every device runs JavaScript, so it need not be on the current one to follow that."""
        return self.device if self._build.named or self._build.settings.check else Current()

    def _extended(self, text: str) -> Module:
        """Its source and some more, with the same constants."""
        build = self._build

        def extend() -> Module:
            settings = build.settings._replace(text=build.settings.text + text)
            return JsModule(build._replace(settings=settings, memo=Memo()))

        return build.memo.get(text, extend)

    def _live_constants(self) -> list[Tensor]:
        constants = self._build.settings.constants.values()
        return [x.tensor for x in constants if isinstance(x, TensorArray)]

    def _scalar_names(self) -> list[str]:
        return list(ufuncs.declared(self))

    def _scalar_function(self, name: str, keeps_nan: bool) -> ufuncs.JsFunction:
        return ufuncs.JsFunction(self, self._extended, name, keeps_nan)

    def _place(self) -> str:
        return self._script.place()


class JsKernel(Kernel):
    """A JavaScript function that gives one element of its result in each thread."""

    _parameters: Sequence[str]

    def __init__(self, module: JsModule, name: str) -> None:
        super().__init__(module, name, module._script.kernels[name])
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
        if pipeline and self._module._build.device.runs_in_page and resolve().runs_in_page:
            raise DeviceError(
                f"`pipeline=True` makes the result of {self._name} a tensor, and the browser "
                "device has none. Leave it out, and pass the NumPy array to the next kernel."
            )
        if state.recording is not None:
            self._note_use(state.recording, arguments)
        with self._script.lock:
            arrays, is_image = self._script.run(self, request)
        found = {}
        for name, array in arrays.items():
            is_picture = is_image and name == RESULT
            if pipeline or state.recording is not None or self._has_gradient(()):
                array = array if isinstance(array, Tensor) else ops.tensor(array)
            else:
                array = like(array, [] if is_picture else [values.unwrapped(x) for x in arguments])
            if isinstance(array, Tensor):
                self._track(array, arguments)
            found[name] = Image(array) if is_picture else array
        return found[RESULT] if maps is None else found

    @public
    def time(self, *arguments: Any, output: Sequence[int] | int | None = None) -> Timing:
        """Time the kernel alone, over several runs."""
        check_not_recording()
        request = self._request(tuple(map(unlabeled, arguments)), output, None)
        with self._script.lock:
            return self._script.time(self, request)

    @public
    def __getitem__(self, shape: Any) -> NoReturn:
        listed = "".join(f"{name}, " for name in self._parameters)
        raise TypeError(
            f"{self._name} is a JavaScript kernel, which has no grid or block: "
            f"write result = {self._name}({listed}output=[x, y])"
        )

    @public
    def specialize(self, *arguments: Any) -> NoReturn:
        """Only C++ has templates."""
        raise TypeError(f"{self._name} is not a template; call it as it is")

    def _rebind(self, saved: Mapping[str, Any], written: Sequence[Storage]) -> Launch:
        self._check_count(len(saved["arguments"]), len(self._parameters))
        # Only a device that has tensors can load a tape.
        return cast("NativeScript", self._script).rebind(self, saved, written)

    def _request(self, arguments: Sequence[Any], output: Any, maps: Any) -> Request:
        name, parameters = self._name, self._parameters
        self._check_current()
        self._check_count(len(arguments), len(parameters))
        sizes = self._module._build.settings.output if output is None else values.output(output)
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
        return f"{self._name}({', '.join(self._parameters)})"
