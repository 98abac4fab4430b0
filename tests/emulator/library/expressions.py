"""Evaluates many C++ expressions in one kernel, and compares the results with expected values."""

import ml_dtypes
import numpy as np

C_TYPES = {
    np.dtype(np.float32): "float",
    np.dtype(np.float64): "double",
    np.dtype(np.int32): "int",
    np.dtype(np.uint16): "unsigned short",
    np.dtype(np.uint32): "unsigned",
    np.dtype(np.int64): "long long",
    np.dtype(np.uint64): "unsigned long long",
}


def evaluate(build, expressions, dtype, *, header="", setup="", block=128, **inputs):
    """Each expression's value in every thread. Thread `i` sees element `i` of each input."""
    count = len(next(iter(inputs.values())))
    parameters = "".join(
        f", const {C_TYPES[array.dtype]}* {name}_all" for name, array in inputs.items()
    )
    loads = "".join(f"auto {name} = {name}_all[i]; " for name in inputs)
    stores = "\n".join(f"out[{row} * count + i] = {text};" for row, text in enumerate(expressions))
    module = build(f"""{header}
        __global__ void evaluate({C_TYPES[np.dtype(dtype)]}* out, int count{parameters}) {{
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i >= count) return;
          {loads}
          {setup}
          {stores}
        }}""")
    out = np.zeros((len(expressions), count), dtype)
    module["evaluate"][-(-count // block), block](out, count, *inputs.values())
    return dict(zip(expressions, out, strict=True))


def check(build, expected, dtype, *, ulps=0, **arguments):
    """`expected` maps expressions to values, and `ulps` may map them to their own tolerances.

    Masked elements are not compared.
    """
    results = evaluate(build, expected, dtype, **arguments)
    inputs = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    failures = []
    for text, result in results.items():
        wanted = np.broadcast_to(convert(np.ma.getdata(expected[text]), dtype), result.shape)
        allowed = ulps.get(text, 0) if isinstance(ulps, dict) else ulps
        wrong = differs(result, wanted, allowed) & ~np.ma.getmask(expected[text])
        if wrong.any():
            i = int(wrong.argmax())
            where = ", ".join(f"{name} = {array[i]!r}" for name, array in inputs.items())
            failures.append(
                f"{text} is {result[i]!r}, not {wanted[i]!r}, for {where} ({wrong.sum()} wrong)"
            )
    assert not failures, "\n".join(failures)


def convert(values, dtype):
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(dtype)


def differs(result, wanted, ulps):
    """Floats must agree in sign, even for zeros. Any NaN equals any other."""
    if result.dtype.kind != "f":
        return result != wanted
    bits = f"i{result.itemsize}"
    distance = np.abs(np.abs(result).view(bits) - np.abs(wanted).view(bits))
    far = (distance > ulps) | (np.signbit(result) != np.signbit(wanted))
    return np.where(np.isnan(result) | np.isnan(wanted), np.isnan(result) ^ np.isnan(wanted), far)


def edge_values(dtype):
    limits = ml_dtypes.finfo(dtype)
    tiny = [limits.smallest_subnormal, limits.smallest_normal, limits.eps]
    sizes = np.array([0, *tiny, 0.5, 1, 1.5, 2, 2.5, 3, 10, limits.max, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def random_bits(dtype, count, seed):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def floats(dtype, count, seed=0):
    """The edge values, then `count` values from each of several ranges and from the whole type."""
    rng = np.random.default_rng(seed)
    ranges = [rng.uniform(-size, size, count).astype(dtype) for size in (1, 5, 110, 120_000)]
    anything = random_bits(dtype, count, seed)
    return np.concatenate([edge_values(dtype), *ranges, anything[~np.isnan(anything)]])


def float_tuples(dtype, size, count):
    """`size` arrays that hold every combination of edge values, then unrelated random values."""
    edges = np.meshgrid(*[edge_values(dtype)] * size)
    return [
        np.concatenate([edge.ravel(), np.random.default_rng(seed).permutation(values)[: 4 * count]])
        for seed, edge in enumerate(edges)
        for values in [floats(dtype, count, seed)]
    ]
