"""The bound launch: what every front end makes of a call, and all that is done with one.

A front end checks a call by the rules of its language, and chooses or compiles a function for it.
Running, timing, recording and saving then know no language. `scale[4, 256](2.0, x)` becomes:

    prepare()  the device's function for `scale`,
               the shape: grid (4, 1, 1), block (256, 1, 1), no dynamic shared memory,
               and the arguments [2.0, the memory of x]
    written    [the memory of x]
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpu_notebook.backends.interface import Buffer, Launcher, Struct, UserLaunch
from gpu_notebook.kernels.arguments import replace_arrays
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.kernels.timing import Timing, measure
from gpu_notebook.tensors import recording
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Storage


@dataclass(eq=False)
class BoundLaunch(recording.Launch):
    """A function with a shape that is valid and not empty, and with checked arguments.

    `prepare` gives those three. It may compile, so recording and loading a tape do not call it.
    An array is a Buffer or a Storage. On a tape it is a Storage, whose memory may come later.
    `saved` is what a tape file keeps of the call, and gives back to the kernel's `_rebind`.
    Numbers, structs and storages may be in its list "arguments", its dict "constants" and its
    "key". All else in it must be plain JSON.
    """

    kernel: Kernel
    prepare: Callable[[], UserLaunch]
    written: Sequence[Any]
    saved: Mapping[str, Any]
    made: Sequence[Storage] = ()
    launcher: Launcher | None = None  # The function's for this shape, if the kernel keeps one.

    def __post_init__(self) -> None:
        self.name, self.phase, self.scope = self.kernel.name, state.phase, state.scope

    @functools.cached_property
    def storages(self) -> list[Storage]:  # type: ignore[override]
        saved = self.saved
        values = [*saved["arguments"], *saved.get("constants", {}).values(), saved.get("key")]
        pointed_at = [p.buffer for x in values if isinstance(x, Struct) for p in x.pointers]
        found = [x for x in (*values, *pointed_at, *self.written) if isinstance(x, Storage)]
        return list(dict.fromkeys(found))

    def run(self) -> None:
        """Launch it now, or on the tape that is recording."""
        if state.recording is not None:
            state.recording.launch(self, self.kernel.module._build.device)
        else:
            function, shape, arguments = self.bind()
            launcher = self.launcher or function.launcher(shape)
            launcher(arguments)

    def time(self) -> Timing:
        function, shape, arguments = self.bind()
        device = self.kernel.module._build.device
        return measure(device, lambda: function.time(shape, arguments), self.overwritten())

    def overwritten(self) -> list[Buffer]:
        """What must be restored after it, if it is to leave no trace."""
        arrays = [x for x in self.written if x not in self.made]
        return replace_arrays(arrays, Storage, Storage.memory) + self.variables()

    def bind(self) -> UserLaunch:
        function, shape, arguments = self.prepare()
        return UserLaunch(function, shape, replace_arrays(arguments, Storage, Storage.memory))

    def check(self) -> None:
        self.kernel._check_current()

    def source(self) -> str:
        return self.kernel.module._build.settings.shown

    def variables(self) -> list[Buffer]:
        return self.kernel.module._variables.writable()
