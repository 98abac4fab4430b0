"""`cupyx.scipy`: tables of CuPy's names over the real SciPy, with code where CuPy differs."""

from importlib.util import find_spec

if find_spec("scipy") is None:
    raise ModuleNotFoundError(
        "Under emulation, SciPy computes cupyx.scipy. Install it: pip install scipy", name="scipy"
    )
