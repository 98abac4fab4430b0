"""Every public name and method has a docstring."""

import inspect
import subprocess
import sys

from website import reference


def public_docstrings():
    """By name, for all that is exported and for the results that it gives."""
    docstrings = {}
    for entry in reference.entries():
        value, text = entry.value, entry.value.__doc__ or ""
        # A dataclass or a named tuple makes one up from its fields.
        docstrings[entry.anchor] = "" if text.startswith(f"{entry.name}(") else text
        for method in reference.methods(value) if inspect.isclass(value) else ():
            if not method.startswith("_"):
                docstrings[f"{entry.anchor}.{method}"] = inspect.getdoc(getattr(value, method))
    return docstrings


def test_every_public_name_and_method_has_a_docstring():
    docstrings = public_docstrings()
    for sample in ".compile", ".Tensor.shape", ".Adam.step", "Launch.time", ".LossCurve.log":
        assert any(name.endswith(sample) for name in docstrings), sample
    assert sorted(name for name, text in docstrings.items() if not text) == []


def test_the_extension_loads_without_what_jupyterlite_lacks():
    blocked = "sys.modules.update(dict.fromkeys(['tree_sitter', 'psutil', 'safetensors']))"
    script = f"import sys; {blocked}; import gpu_notebook as gn; gn.load_ipython_extension, gn.Tape"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
