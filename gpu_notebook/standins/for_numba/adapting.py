"""What is changed in the real module once it has loaded."""

from __future__ import annotations

import warnings
from contextlib import suppress
from types import ModuleType

OLDEST, NEWEST = (0, 61), (0, 68)  # Of the versions that have run. Later ones are tried.
# Numba puts off freeing up to a fifth of the GPU's memory, which here is the computer's, and pages
# are slow at their first use. This is about 16 MB of a T4's.
_PENDING_RATIO = 0.001


def adapt(module: ModuleType) -> None:
    """`imports.py` calls this. It raises nothing, as the rest of a program may not need CUDA."""
    import numba

    if numba.config.DISABLE_CUDA:
        return
    if numba.config.ENABLE_CUDASIM:
        _warn(
            "NUMBA_ENABLE_CUDASIM is set, so numba.cuda is Numba's own simulator. Without it, "
            "kernels run at native speed on the emulated GPU, and are checked."
        )
        return
    oldest, newest = (f"{major}.{minor}" for major, minor in (OLDEST, NEWEST))
    wrong_version = (
        f"the emulated GPU works with Numba {oldest} to {newest}, and this is {numba.__version__}: "
        f'run `pip install "numba=={newest}.*"`, and restart Python'
    )
    if getattr(module, "implementation", None) == "NVIDIA":
        _disable(
            "numba.cuda was imported before emulation began, and came from the numba-cuda "
            "package, which needs a real GPU: restart Python, and run `%gpuemulate` first"
        )
    elif numba.version_info.short < OLDEST:
        _disable(wrong_version)
    else:
        try:
            _install()
        except (ImportError, AttributeError) as error:
            if numba.version_info.short <= NEWEST:
                raise
            _disable(f"{wrong_version} ({error})")


def _install() -> None:
    from numba import config

    from gpu_notebook.standins.for_numba import broadcasting, private
    from gpu_notebook.standins.for_numba.driver import (  # noqa: F401 (they export their functions)
        allocations,
        calls,
        contexts,
        ordering,
    )
    from gpu_notebook.standins.for_numba.kernels import installing
    from gpu_notebook.standins.runtime import devices

    private.replace_driver(calls.library(), devices.VERSION)
    config.CUDA_DEALLOCS_RATIO = min(config.CUDA_DEALLOCS_RATIO, _PENDING_RATIO)
    private.watch_ufuncs(broadcasting.check)
    installing.install()


def _disable(reason: str) -> None:
    _warn(reason)
    with suppress(ImportError, AttributeError):  # In an unknown version, the warning has to do.
        from gpu_notebook.standins.for_numba import private

        private.disable_driver(reason)


def _warn(text: str) -> None:
    warnings.warn_explicit(text, RuntimeWarning, "numba.cuda", 0)  # An import has no useful line.
