"""The command line: `python -m gpu_notebook info`."""

from __future__ import annotations

import argparse

from gpu_notebook.devices.report import capabilities


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m gpu_notebook")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show which devices work here, and how to get the others")
    parser.parse_args()
    print(capabilities())


if __name__ == "__main__":
    main()
