"""Install from a git URL and from a built wheel, and run the main job with nothing on PATH.

If a folder is given, the wheel stays installed in its `venv`, with JupyterLab and JupyterLite.
"""

import os
import shutil
import subprocess
import sys
import tempfile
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


def check(folder: Path) -> None:
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # The wheel, via the sdist.
    [wheel] = folder.glob("*.whl")
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    for kind, requirement in ("git", f"git+{ROOT.as_uri()}"), ("wheel", f"{wheel}[lab,lite]"):
        run(python, "-m", "pip", "uninstall", "--quiet", "--yes", "gpu-notebook")
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", requirement)
        run_main_job(python, folder / kind)
        print(f"The main job runs when installed from {requirement}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        check(Path(sys.argv[1] if sys.argv[1:] else name))


if __name__ == "__main__":
    main()
