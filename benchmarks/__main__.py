"""The command line: `python -m benchmarks [SUITE ...] [OPTION ...]`."""

import argparse
import os
import tempfile
from functools import partial

import benchmarks
import gpu_notebook as gn
from benchmarks import avx2, commits, hardware, report
from benchmarks.suites import kernels
from benchmarks.suites.by_device import SUITES
from benchmarks.wide import table


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=benchmarks.__doc__)
    parser.add_argument("--device", choices=list(SUITES), default="cpu")
    parser.add_argument("--against", metavar="COMMIT", help="compare with it, by work of its own")
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help="all by default; with --against, words of the titles",
    )
    wide = parser.add_argument_group("for the suite `kernels` on cpu, when it runs alone")
    wide.add_argument("--avx2", action="store_true", help="build all three sides for AVX2 only")
    wide.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="WORD",
        help=f"parts of the kernels' file names, or sizes: {', '.join(table.SIZES)}",
    )
    options = parser.parse_args()
    suites = SUITES[options.device]
    if not options.against and (unknown := set(options.suites) - set(suites)):
        parser.error(f"no suite {min(unknown)!r} on {options.device}: it has {', '.join(suites)}")
    if options.avx2 or options.only:
        if (options.suites, options.device, options.against) != (["kernels"], "cpu", None):
            parser.error("--avx2 and --only go with the suite `kernels` alone, on cpu")
        if unknown := {word for word in options.only if not any(table.chosen([word]))}:
            parser.error(f"{min(unknown)!r} is neither a size nor in a kernel's file name")
        suites = {"kernels": partial(kernels.wide_set, options.only)}

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["GPU_NOTEBOOK_CACHE"] = cache
        try:
            if options.avx2:
                avx2.restrict()
            gn.use(options.device)
        except gn.DeviceError as error:
            parser.exit(1, f"{error}\n")
        print(
            hardware.describe(options.device) + (", AVX2 only" if options.avx2 else ""), end="\n\n"
        )
        if options.against:
            report.print_table(
                report.with_summary(
                    commits.against(options.against, options.device, options.suites)
                )
            )
            return
        chosen = [suite for name, suite in suites.items() if name in (options.suites or suites)]
        report.print_table(row for suite in chosen for row in suite())


if __name__ == "__main__":
    main()
