"""NVIDIA's interface for compiling and launching kernels, here on the CPU."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cuda_core.devices import (
    Buffer,
    Device,
    Event,
    EventOptions,
    Stream,
    StreamOptions,
)
from gpu_notebook.standins.for_cuda_core.errors import CUDAError, NVRTCError
from gpu_notebook.standins.for_cuda_core.programs import (
    Kernel,
    LaunchConfig,
    ObjectCode,
    Program,
    ProgramOptions,
    launch,
)
from gpu_notebook.standins.runtime.publishing import refusing as _refusing

from . import system

__version__ = "1.3.1"
__getattr__ = _refusing(
    __name__,
    __name__,
    """CUDAOutOfMemoryError CUDAWarning Context ContextOptions DeviceMemoryResource
    DeviceMemoryResourceOptions DeviceResources GraphMemoryResource GraphicsResource HOST_COPY_FN
    Host LEGACY_DEFAULT_STREAM LegacyPinnedMemoryResource Linker LinkerOptions ManagedBuffer
    ManagedMemoryResource ManagedMemoryResourceOptions MemoryResource PER_THREAD_DEFAULT_STREAM
    PinnedMemoryResource PinnedMemoryResourceOptions SMResource SMResourceOptions
    TensorMapDescriptor TensorMapDescriptorOptions VirtualMemoryBuffer VirtualMemoryResource
    VirtualMemoryResourceOptions WorkqueueResource WorkqueueResourceOptions host_launch
    pack_host_copy_args""",
)
