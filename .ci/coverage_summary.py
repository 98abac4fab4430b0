"""Print a Markdown table of the line coverage of each package, from what `pytest --cov` left."""

from collections import Counter
from pathlib import Path

import coverage

PACKAGE = Path(__file__).resolve().parents[1] / "gpu_notebook"
NOTE = """\
Python lines that ran in pytest's own processes. The fuzzers and `emulated` are not traced, nor
are the processes that tests start: workers, notebooks' kernels and commands."""


def row(name: str, lines: object, missed: object, covered: str) -> str:
    return f"| {name:<14} | {lines:>6} | {missed:>6} | {covered:>7} |"


def main() -> None:
    measured = coverage.Coverage()
    measured.load()
    lines: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    for file in sorted(measured.get_data().measured_files()):
        top = Path(file).relative_to(PACKAGE).parts[0]
        package = "(top level)" if top.endswith(".py") else top
        _, statements, _, missing, _ = measured.analysis2(file)
        lines[package] += len(statements)
        missed[package] += len(missing)
    lines["All"], missed["All"] = lines.total(), missed.total()
    print(NOTE, end="\n\n")
    print(row("Package", "Lines", "Missed", "Covered"))
    print(row(":--", "--:", "--:", "--:"))
    for package, count in lines.items():
        print(row(package, count, missed[package], f"{1 - missed[package] / count:.1%}"))


if __name__ == "__main__":
    main()
