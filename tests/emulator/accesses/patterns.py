"""Kernels that are written in the common part of C++ and Python, so that Python is their oracle.

Thread `t` of `m` has the arrays `x` and `y`, the indices `at`, the number `n`, and the sum `s`,
which it stores at its end. `u` is `t` without a sign, and `few` and `many` are local arrays. A
pattern that has `barrier()` may use the shared array `tile`, and runs in whole blocks.
"""

import re
import textwrap

import numpy as np
import pytest

import gpu_notebook as gn

BLOCK = 48
_ARRAYS = {"few": 6, "many": 40, "tile": BLOCK * 9}
_TYPES = {"u1": "unsigned char", "i2": "short", "i4": "int", "f4": "float", "f8": "double"}
_LOOP = re.compile(r"for (\w+) in range\((.+), (.+), (-?\d+)\):")


class _Array:
    """It has no negative indices, and notes how far it is used."""

    def __init__(self, name, values):
        self.name, self.values, self.length = name, values, 0

    def _checked(self, index):
        if not 0 <= index < len(self.values):
            raise IndexError(f"{self.name}[{index}]")
        self.length = max(self.length, index + 1)
        return index

    def __getitem__(self, index):
        return int(self.values[self._checked(index)])

    def __setitem__(self, index, value):
        self.values[self._checked(index)] = np.int64(value).astype(self.values.dtype)


class Pattern:
    def __init__(self, text, dtype):
        self._rows, self._dtype = textwrap.dedent(text).strip().splitlines(), dtype
        self._kernel = gn.compile(self._source(), device="cpu", check=False)["k"]
        body = "\n ".join(self._rows).replace("barrier()", "yield")
        header, scope = "def run(t, u, m, n, x, y, at, few, many, tile, sums, s=0):", {}
        exec(f"{header}\n {body}\n sums[t] = s; yield", scope)
        self._thread = scope["run"]

    def _source(self):
        """Row r of the pattern is on line r + 2, as it is in Python."""
        lines, depth = [], 0
        for row in [*self._rows, "sums[t] = s"]:
            indent = (len(row) - len(row.lstrip())) // 4
            row = _LOOP.sub(_for_loop, row.strip().replace("//", "/").replace(" and ", " && "))
            row = re.sub(r"^if (.*):$", r"if (\1) {", row).replace("barrier", "__syncthreads")
            lines.append("}" * (depth - indent) + row + ";")
            depth = indent
        tile, few, many = (f"{name}[{_ARRAYS[name]}]" for name in ("tile", "few", "many"))
        head = (
            f"typedef {_TYPES[self._dtype]} T; "
            "__global__ void k(int m, int n, T* x, T* y, const int* at, long long* sums) { "
            f"__shared__ T {tile}; T {few} = {{}}, {many} = {{}}; long long s = 0; "
            "int t = blockIdx.x * blockDim.x + threadIdx.x; unsigned u = t; if (t >= m) return;"
        )
        return "\n".join([head, *lines, "}"])

    def _model(self, m, n, arrays):
        """Gives the arrays as it has used them, and the line and words of each thread's fault."""
        used, faults = {name: _Array(name, array) for name, array in arrays.items()}, []

        def zeros(name):
            return _Array(name, np.zeros(_ARRAYS[name], self._dtype))

        for first in range(0, m, BLOCK):
            tile = zeros("tile")
            threads = {
                t: self._thread(t, t, m, n, few=zeros("few"), many=zeros("many"), tile=tile, **used)
                for t in range(first, min(first + BLOCK, m))
            }
            while threads:
                for t, thread in list(threads.items()):
                    try:
                        next(thread)
                    except StopIteration:
                        del threads[t]
                    except IndexError as error:
                        line = error.__traceback__.tb_next.tb_lineno
                        faults.append((line, f"thread ({t % BLOCK}, 0, 0)", str(error)))
                        del threads[t]
        return used, faults

    def _arrays(self, m, lengths, is_in_place):
        x, y = (
            np.resize(np.random.default_rng(seed).integers(0, 9, 1009), lengths[name])
            for seed, name in enumerate("xy")
        )
        x, y = x.astype(self._dtype), y.astype(self._dtype)
        at = np.random.default_rng(0).permutation(2 * m + 1).astype(np.int32)
        return {"x": x, "y": x if is_in_place else y, "at": at, "sums": np.zeros(m, np.int64)}

    def _launch(self, m, n, arrays):
        self._kernel[-(-m // BLOCK), BLOCK](m, n, *arrays.values())

    def check(self, m, n, may_alias=False):
        """On arrays that are just long enough, on longer ones, and on ones that are too short."""
        ample = dict.fromkeys("xy", (2 * m + 2) * (2 * n + 160))
        used, faults = self._model(m, n, self._arrays(m, ample, False))
        assert not faults
        exact = {name: used[name].length for name in "xy"}
        for lengths, is_in_place in [(exact, False), (ample, False), *[(ample, True)] * may_alias]:
            found, expected = (self._arrays(m, lengths, is_in_place) for _ in range(2))
            self._launch(m, n, found)
            self._model(m, n, expected)
            for name, array in found.items():
                np.testing.assert_array_equal(array, expected[name], f"{name}, m={m}, n={n}")
        for name in filter(exact.get, "xy"):
            self.check_fault(m, n, exact | {name: exact[name] - 1})

    def check_fault(self, m, n, lengths):
        _, faults = self._model(m, n, self._arrays(m, lengths, False))
        with pytest.raises(gn.KernelError) as caught:
            self._launch(m, n, self._arrays(m, lengths, False))
        line, text = caught.value.line, str(caught.value)
        is_named = (line == at and who in text and f" {what}," in text for at, who, what in faults)
        assert any(is_named), f"{text}\nis none of {faults}"


def _for_loop(match):
    name, start, end, step = match.groups()
    test = f"{name} {'>' if step.startswith('-') else '<'} {end}"
    return f"for (int {name} = {start}; {test}; {name} += {step}) {{"
