"""CUDA's driver: devices, contexts, memory, streams and events."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.allocations import (
    DeviceAllocation,
    ManagedAllocation,
    PagelockedHostAllocation,
    PointerHolderBase,
    RegisteredHostMemory,
    aligned_empty,
    aligned_empty_like,
    aligned_zeros,
    aligned_zeros_like,
    managed_empty,
    managed_empty_like,
    managed_zeros,
    managed_zeros_like,
    mem_alloc,
    mem_alloc_like,
    mem_alloc_pitch,
    mem_get_info,
    pagelocked_empty,
    pagelocked_empty_like,
    pagelocked_zeros,
    pagelocked_zeros_like,
    register_host_memory,
)
from gpu_notebook.standins.for_pycuda.compiling import Module, module_from_buffer, module_from_file
from gpu_notebook.standins.for_pycuda.constants import (
    compute_mode,
    ctx_flags,
    device_attribute,
    event_flags,
    func_cache,
    function_attribute,
    host_alloc_flags,
    limit,
    mem_attach_flags,
    mem_host_register_flags,
    shared_config,
)
from gpu_notebook.standins.for_pycuda.contexts import (
    Context,
    Device,
    get_driver_version,
    get_version,
    init,
    start_profiler,
    stop_profiler,
)
from gpu_notebook.standins.for_pycuda.copies import (
    Memcpy2D,
    Memcpy3D,
    from_device,
    from_device_like,
    memcpy_dtod,
    memcpy_dtod_async,
    memcpy_dtoh,
    memcpy_dtoh_async,
    memcpy_htod,
    memcpy_htod_async,
    memcpy_peer,
    memcpy_peer_async,
    memset_d8,
    memset_d8_async,
    memset_d16,
    memset_d16_async,
    memset_d32,
    memset_d32_async,
    to_device,
)
from gpu_notebook.standins.for_pycuda.errors import (
    CompileError,
    Error,
    LaunchError,
    LogicError,
    MemoryError,
    RuntimeError,
)
from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing
from gpu_notebook.standins.for_pycuda.functions import ArgumentHandler, Function, In, InOut, Out
from gpu_notebook.standins.for_pycuda.streams import Event, Stream

__getattr__ = _refusing(
    __name__,
    "Array ArrayDescriptor ArrayDescriptor3D IPCMemoryHandle Linker Memcpy3DPeer "
    "SurfaceReference TRSF_NORMALIZED_COORDINATES TRSF_READ_AS_INTEGER TextureReference "
    "address_mode array3d_flags array_format bind_array_to_texref dtype_to_array_format "
    "filter_mode gpuarray_to_array jit_input_type jit_option make_multichannel_2d_array "
    "matrix_to_array matrix_to_texref mem_get_ipc_handle memcpy_atoa memcpy_atod memcpy_atoh "
    "memcpy_dtoa memcpy_htoa memset_d2d8 memset_d2d16 memset_d2d32 np_to_array set_debugging",
)
