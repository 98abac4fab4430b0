"""Install from a git URL or a built wheel, and run the main job with nothing on PATH.

Usage: check_install.py git|wheel FOLDER. The package stays installed in the folder's `venv`; from
a wheel, with JupyterLab, Notebook 7 and JupyterLite.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def run_main_job(python: Path, folder: Path) -> None:
    """Run it in an empty folder, with an empty build cache."""
    folder.mkdir()
    shutil.copy(ROOT / ".ci" / "main_job.py", folder)
    environment = os.environ | {
        "PATH": str(folder),
        "GPU_NOTEBOOK_CACHE": str(folder / "cache"),
        "IPYTHONDIR": str(folder / "ipython"),
    }
    subprocess.run([python, "-I", "main_job.py"], cwd=folder, env=environment, check=True)


def built_wheel(folder: Path) -> Path:
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # By way of the sdist.
    [wheel] = folder.glob("*.whl")
    return wheel


def check(kind: str, folder: Path) -> None:
    is_git = kind == "git"
    requirement = f"git+{ROOT.as_uri()}" if is_git else f"{built_wheel(folder)}[lab,notebook,lite]"
    python = folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if python.exists():
        run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "gpu-notebook")
    else:
        run(sys.executable, "-m", "venv", folder / "venv")
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", requirement)
    run_main_job(python, folder / kind)
    print(f"The main job runs when installed from {requirement}", flush=True)


if __name__ == "__main__":
    check(sys.argv[1], Path(sys.argv[2]).resolve())
