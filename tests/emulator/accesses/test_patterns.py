"""Each way in which a tuned build moves data, against Python: ragged ends, masks and faults."""

import itertools

import pytest

from tests.emulator.accesses.patterns import BLOCK, Pattern

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpu_notebook.errors.CompileWarning"),
]

# In these a thread touches only its own elements, even if x is y.
OWN_ROWS = {
    "rows": """
        for k in range(0, n, 1):
            y[t * n + k] = x[t * n + k] + k
            s += x[t * n + k] * k""",
    "backwards in place": """
        for k in range(n - 1, -1, -1):
            y[t * n + k] += k
        for k in range(0, n, 1):
            s += y[t * n + k] * k""",
    "recurrence": """
        for k in range(1, n, 1):
            y[t * n + k] = x[t * n + k - 1] + 1
        for k in range(1, n, 1):
            x[t * n + k] += x[t * n + k - 1]""",
    "uneven rows": """
        for k in range(t * n, t * n + at[t] % (n + 1), 1):
            if k % 3 != t % 2:
                y[k] = x[k] + 1""",
    "pairs in rows": """
        for k in range(0, n - 1, 2):
            y[u * n + k + 1] = x[u * n + k]
            y[u * n + k] = x[u * n + k + 1]""",
    "fields": """
        if t % 7 != 3:
            y[3 * t] = x[3 * t + 2]
            y[3 * t + 1] = x[3 * t]
            y[3 * t + 2] = x[3 * t + 1] + 1
            s = y[3 * t] + 2 * y[3 * t + 2]""",
    "scattered fields": """
        if t % 7 != 3:
            for k in range(0, 6, 1):
                y[at[t] * 6 + k] = x[at[t] * 6 + 5 - k] + k""",
}
OTHERS = {
    "rows again and again": """
        for j in range(0, n % 3 + 2, 1):
            for k in range(0, n, 1):
                s += (x[t * n + k] + 2 * x[t * n + k + 1]) * (j + k)""",
    "gathers": """
        if at[t] % 3:
            y[at[t + m]] = x[at[t]] + x[at[t] * n]""",
    "nearly adjacent": """
        y[t ^ 5] = x[min(max(t - 2, 0), m - 4)] + 3 * x[t // n] + 5 * x[t % n]""",
    "strides": """
        y[m - 1 - t] = x[2 * (m - t)] + 3 * x[5 * t]
        y[m + 2 * t] = x[4 * t + 1]""",
    "halos": """
        if u >= 3 and t < m - 5:
            y[u - 3] = x[u - 3] + 3 * x[m - 6 - u]""",
    "locals": """
        for k in range(0, n, 1):
            if x[t + k] > 1:
                few[at[t + k % m] % 6] += k
                many[(at[t] + k) % 40] += 1
        s = few[t % 6] + 100 * many[at[t] % 40]""",
    "columns": """
        for k in range(0, 9, 1):
            tile[t % 48 * 9 + k] = x[k * m + t]
        barrier()
        if t % 48 < 6:
            s = tile[t % 48 * 72 + n % 9]
        for k in range(0, n % 9, 1):
            s += tile[t % 48 * 9 + k] * k""",
}
PATTERNS = OWN_ROWS | OTHERS
_DTYPES = itertools.cycle(["f4", "u1", "i4", "f8", "i2"])


@pytest.mark.parametrize(("name", "dtype"), list(zip(PATTERNS, _DTYPES, strict=False)))
def test_a_pattern(name, dtype, machine):
    text = PATTERNS[name]
    pattern = Pattern(text, dtype)
    for m, n in (2 * BLOCK, 3), (BLOCK + 21, 37), (BLOCK + 32, 70):
        pattern.check(2 * BLOCK if "barrier" in text else m, n, may_alias=name in OWN_ROWS)
