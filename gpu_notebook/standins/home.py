"""The folder that takes the place of a CUDA toolkit: launchers of our commands, and small modules.

It lies in the build cache, under a name that follows from its contents. So a path that CMake has
noted works in a later run too, and no process changes what another uses.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from gpu_notebook.standins import imports, launchers
from gpu_notebook.toolchain import cache, toolkit

# Each command, and the module that is run for it.
COMMANDS = {
    "nvcc": "gpu_notebook.standins.nvcc",
    "compute-sanitizer": "gpu_notebook.standins.sanitizer",
    "cuda-memcheck": "gpu_notebook.standins.sanitizer",
    "nvidia-smi": "gpu_notebook.standins.smi",
    "__nvcc_device_query": "gpu_notebook.standins.device_query",
    **dict.fromkeys(("nvprof", "ncu", "nsys"), "gpu_notebook.standins.profilers"),
}
# Each name that can be imported, and the module that answers to it.
MODULES = dict.fromkeys(("nvcc4jupyter", "nvcc_plugin"), "gpu_notebook.standins.plugin")

_ALIAS = (
    "import sys\n\nfrom {module} import answer_to\n\nsys.modules[__name__] = answer_to(__name__)\n"
)


def prepared() -> Path:
    """The folder. It has the commands in `bin`, and the modules in `python`."""
    contents = [[*map(launchers.text, COMMANDS.values())], COMMANDS, MODULES, _ALIAS, _hook()]
    name = f"toolkit-{hashlib.sha256(ascii(contents).encode()).hexdigest()[:16]}"
    with suppress(OSError):
        home = _filled(cache.directory() / name)
        if all(os.access(file, os.X_OK) for file in (home / "bin").iterdir()):
            return home
    folder = cache.program_directory()  # The cache is read-only, or mounted noexec.
    atexit.register(folder.cleanup)
    return _filled(Path(folder.name, name))


def _hook() -> bytes:
    return Path(imports.__file__).read_bytes()


def _filled(home: Path) -> Path:
    """Each file appears whole, as other processes may be doing the same."""
    home.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    for part in "bin", "include", "lib64", "python":
        (home / part).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as draft:
        for file, part in _write_all(Path(draft)):
            if not (home / part / file.name).exists():
                file.replace(home / part / file.name)
    return home


def _write_all(folder: Path) -> list[tuple[Path, str]]:
    """Each file, with the part of the home where it belongs."""
    (folder / toolkit.STAND_IN_MARK).write_text("Made by gpu_notebook. This is not CUDA.\n")
    files = [(folder / toolkit.STAND_IN_MARK, "")]
    for name, module in MODULES.items():
        (folder / f"{name}.py").write_text(_ALIAS.format(module=module))
        files.append((folder / f"{name}.py", "python"))
    (folder / "sitecustomize.py").write_bytes(_hook())
    files.append((folder / "sitecustomize.py", "python"))
    for name, module in COMMANDS.items():
        path = folder / (name + launchers.SUFFIX)
        path.touch(0o755)
        path.write_bytes(launchers.launcher(module))
        files.append((path, "bin"))
    return files
