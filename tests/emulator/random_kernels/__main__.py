"""Run a range of seeds, and print the source of each kernel that disagrees with the model."""

import argparse
import warnings
from contextlib import nullcontext

import gpu_notebook as gn
from gpu_notebook.errors import CompileWarning
from tests.emulator import strategies
from tests.emulator.random_kernels.case import Case, FreeCase


def faults(case, device):
    try:
        return case.differences(gn.compile(case.source, device=device, check=False))
    except Exception as error:  # A crash in the compiler is a finding too.
        return [f"{type(error).__name__}: {error}"]


def main():
    parser = argparse.ArgumentParser("python -m tests.emulator.random_kernels", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--brief", action="store_true", help="leave out the sources")
    parser.add_argument("--tuned", action="store_true", help="force a strategy, drawn by the seed")
    parser.add_argument("--free", action="store_true", help="kernels that can run in tiles")
    options = parser.parse_args()
    warnings.simplefilter("ignore", CompileWarning)
    failed = []
    for seed in range(options.first, options.first + options.count):
        case = FreeCase(seed) if options.free else Case(seed)
        with strategies.forced(strategies.drawn(seed)) if options.tuned else nullcontext():
            found = faults(case, options.device)
        if found:
            failed.append(seed)
            if not options.brief:
                print(case.source)
            print(f"seed {seed}:", *found, sep="\n  ", flush=True)
    print(f"{len(failed)} of {options.count} seeds failed", *failed)
    return bool(failed)


if __name__ == "__main__":
    raise SystemExit(main())
