"""The command line: `python -m gpu_notebook info`, and `lite`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from gpu_notebook.devices.report import capabilities
from gpu_notebook.errors import Error
from gpu_notebook.lite import site


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gpu_notebook")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show which devices work here, and how to get the others")
    lite = commands.add_parser("lite", help="build a JupyterLite site that runs JavaScript kernels")
    lite.add_argument("folder", type=Path, help="where the site goes")
    lite.add_argument("contents", type=Path, nargs="*", help="your own notebooks, or folders")
    options = parser.parse_args()
    if options.command == "info":
        print(capabilities())
        return
    try:
        site.build(options.folder, options.contents)
    except Error as error:
        sys.exit(str(error))
    print(f"Built. To try it: python -m http.server --bind 127.0.0.1 --directory {options.folder}")


if __name__ == "__main__":
    main()
