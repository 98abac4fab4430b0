"""Prints what `cupy` offers as JSON: its names, their signatures, and what host values lead to.

The real CuPy can say all this without a GPU, so the same script surveys it and the stand-in.
"""

import inspect
import json
import warnings

import cupy
import numpy as np

# Parameters that take an array. All others that need a value get one from `PLAIN`, or else 1.
ARRAYS = """
a a1 a2 ar ar1 ar2 arr arr1 arr2 ary array arys A b bins condition dst element f filt fp ind
indices keys m mask p src test_elements v val vals values x xi xp y z
"""
SEQUENCES = ("tup", "multi_index", "condlist", "choicelist", "choices")
PLAIN = {
    **dict.fromkeys(["axis", "axis1", "axis2", "source", "destination", "kth", "axes"], 0),
    **dict.fromkeys(["shape", "new_shape", "dims"], (4,)),
    "dtype": float,
    "funclist": [1],
    "func1d": lambda row: row,
    "func": lambda values, axis: values,
}


def outcome(function, value):
    """The class of its refusal, or "accepted", or "needs a GPU" if real CuPy got that far."""
    args = []
    for name, each in inspect.signature(function).parameters.items():
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD:
            given = value() if name in ARRAYS.split() else PLAIN.get(name, 1)
            args.append([value()] if name in SEQUENCES else given)
    try:
        function(*args)
    except Exception as error:
        return "needs a GPU" if "CUDA" in type(error).__name__ else type(error).__name__
    return "accepted"


def survey():
    found = {}
    for name in dir(cupy):
        if name.startswith("_") or name == "annotations":
            continue
        value = getattr(cupy, name)
        found[name] = facts = {"is_numpys": value is getattr(np, name, found)}
        if not inspect.isfunction(value) or facts["is_numpys"]:
            continue
        parameters = inspect.signature(value).parameters
        facts["signature"] = [(n, p.kind, repr(p.default)) for n, p in parameters.items()]
        if {*ARRAYS.split(), *SEQUENCES} & parameters.keys() and not name.startswith("save"):
            facts["list"] = outcome(value, lambda: [0, 1, 2, 3])
            facts["host"] = outcome(value, lambda: np.arange(4))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(survey()))
