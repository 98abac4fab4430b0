"""PyTorch's private names, each with the reason why no public one will do."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import torch
import torch.utils.checkpoint

from gpu_notebook.errors import DeviceError

TESTED_VERSION = "2.13"
_CAN_SWAP = hasattr(torch.UntypedStorage, "_swap_data_ptr_")  # It came in March 2026.


def _lacking(name: str, consequence: str) -> DeviceError:
    return DeviceError(
        f"PyTorch {torch.__version__} has no {name}, so {consequence}. "
        f"PyTorch {TESTED_VERSION} has it."
    )


def _found(path: str) -> Any:
    try:
        return functools.reduce(getattr, path.split("."), torch)
    except AttributeError:
        raise _lacking(f"torch.{path}", "it cannot have an emulated GPU") from None


# Within the first, a tensor of ours is the CPU tensor that it really is. The second undoes that.
as_cpu = _found("_C.DisableTorchFunctionSubclass")
as_cuda = _found("_C._EnableTorchFunction")

parse_to = _found("_C._nn._parse_to")  # Reads the arguments of `to`, which has three forms.
tensor_text = _found("_tensor_str._str")  # `repr`, but reading `device` as Python sees it.
is_transformed = _found("_C._functorch.is_functorch_wrapped_tensor")  # As `vmap` makes them.
nn_functions = _found("_C._nn")  # C++ has these in `torch::`, with these arguments.
register_script_builtin = _found("jit._builtins._register_builtin")  # TorchScript goes by identity.

DeviceContext = __import__("torch.utils._device", fromlist=[""]).DeviceContext  # Default devices.

# The places, as an owner and a name, of what `replacing.wrap` replaces.
RUN_BACKWARD = torch.autograd, "_engine_run_backward"  # Users' hooks run within it.
MAKE_FAKE = _found("_subclasses.fake_tensor.FakeTensorConverter"), "from_real_tensor"  # Tracing.
START_CUDA = torch.cuda, "_lazy_init"  # C++ calls it before it uses a real GPU.

# Unless it is set, `checkpoint` draws other random numbers when it runs a function again.
CUDA_HAS_STARTED = torch.cuda, "_initialized"
# By name, what `checkpoint` compares of the tensors that the two runs have saved.
CHECKPOINT_FACTS = _found("utils.checkpoint._allowed_determinism_checks_to_fns")


def reduced(tensor: torch.Tensor, protocol: int) -> Any:
    """What `__reduce_ex__` gives for a tensor that is of no subclass."""
    return tensor._reduce_ex_internal(protocol)


def swap_memory(storage: torch.UntypedStorage, other: torch.UntypedStorage) -> None:
    """Of two of one size. Every view of a storage follows it, as `set_` could not make them."""
    if _CAN_SWAP:
        storage._swap_data_ptr_(other)
    else:
        first, second = _data_pointer(storage), _data_pointer(other)
        first[:], second[:] = second[:], first[:]


def _data_pointer(storage: torch.UntypedStorage) -> Any:
    """C++'s `DataPtr`: an address, and the two words that free it.

    Only for the releases before `_swap_data_ptr_`. In those it follows the reference counts.
    """
    words = (ctypes.c_size_t * 4).from_address(storage._cdata)[:]
    if storage.data_ptr() not in words:
        raise _lacking("UntypedStorage._swap_data_ptr_", "kernels cannot be given its tensors")
    offset = words.index(storage.data_ptr()) * ctypes.sizeof(ctypes.c_size_t)
    return (ctypes.c_size_t * 3).from_address(storage._cdata + offset)


def has_kernel(operator: str, key: str) -> bool:
    """`torch.library` cannot be asked."""
    is_known = torch._C._dispatch_has_kernel(operator)
    return bool(is_known and torch._C._dispatch_has_kernel_for_dispatch_key(operator, key))


def parameters_of(operator: str) -> list[Any]:
    """Each has a `name` and a `default_value`."""
    name, _, overload = operator.partition(".")
    return list(torch._C._get_schema(name, overload).arguments)


def destroy(library: Any) -> None:
    """Take back its registrations now, and not when it is collected."""
    library._destroy()
