"""`cupy.cuda.texture`: CUDA arrays, and texture and surface objects.

An object's handle is the address of its descriptor, which lies in one allocation with its texels,
so that a launch that gets the handle reaches both. A CUDA array has room for its objects'.
An object over plain memory has a copy of that, which each launch brings up to date.
"""

from __future__ import annotations

import struct
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.emulator import textures
from gpu_notebook.emulator.textures import DESCRIPTOR_BYTES, Flags, Format, Level, Sampler, Tag
from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.runtime import devices, memory, pointers
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, CudaError

_ARRAY, _LINEAR, _PITCH_2D = 0, 2, 3
_SURFACE_LOAD_STORE = 2
_BAD_CHANNELS, _BAD_FILTER, _BAD_NORMALIZATION = 20, 26, 27
_MAX_OBJECTS = 32  # Of one CUDA array at a time.
_published = published("cupy.cuda.texture")


@_published
class ChannelFormatDescriptor:
    """The bits of each of a texel's channels, and their kind."""

    def __init__(self, x: int, y: int, z: int, w: int, f: int) -> None:
        self._fields = {"x": x, "y": y, "z": z, "w": w, "f": f}

    def get_channel_format(self) -> dict[str, int]:
        return dict(self._fields)

    def _format(self) -> Format:
        *bits, kind = self._fields.values()
        count, sizes = sum(map(bool, bits)), {0: (8, 16, 32), 1: (8, 16, 32), 2: (16, 32)}
        is_even = count in (1, 2, 4) and bits == bits[:1] * count + [0] * (4 - count)
        if not is_even or bits[0] not in sizes.get(kind, ()):
            rule = "a texel has 1, 2 or 4 equal channels of up to 32 bits"
            raise CudaError(_BAD_CHANNELS, f"{rule}, and not {self._fields}")
        return Format(np.dtype(f"{'iuf'[kind]}{bits[0] // 8}"), count)


@_published
class CUDAarray:
    """Memory for textures and surfaces, with one to three axes."""

    def __init__(
        self,
        desc: ChannelFormatDescriptor,
        width: int,
        height: int = 0,
        depth: int = 0,
        flags: int = 0,
    ) -> None:
        if width == 0 or (height == 0 and depth > 0):
            raise ValueError(
                "To create a CUDA array, width must be nonzero, and height if depth is."
            )
        if flags & ~_SURFACE_LOAD_STORE:
            raise lacking("a layered, cubemap or gathering CUDAarray")
        self.desc, self.flags, self._format = desc, flags, desc._format()
        self.width, self.height, self.depth = width, height, depth
        self.ndim = 3 if depth else 2 if height else 1
        shape = (depth, height, width * self._format.channels)[-self.ndim :]
        start, nbytes = (
            _MAX_OBJECTS * DESCRIPTOR_BYTES,
            self._format.dtype.itemsize * np.prod(shape),
        )
        self._block: NDArray[Any] = memory.run(np.zeros, start + nbytes, np.uint8)
        self._texels = self._block[start:].view(self._format.dtype).reshape(shape)
        self._free = list(range(0, start, DESCRIPTOR_BYTES))
        self.ptr = memory.address_of(self._texels)

    def copy_from(self, in_arr: Any, stream: Any = None) -> None:
        """From an array on the device or the host, whose last axis has the channels too."""
        self._texels[...] = self._matching(in_arr)

    def copy_to(self, out_arr: Any, stream: Any = None) -> None:
        if not out_arr.flags.c_contiguous:
            raise ValueError("The output array must be C-contiguous")
        self._matching(out_arr)[...] = self._texels

    def _matching(self, given: Any) -> NDArray[Any]:
        for name in "shape", "dtype":
            if (found := getattr(given, name)) != (wanted := getattr(self._texels, name)):
                raise ValueError(f"{name} mismatch: the CUDAarray has {wanted}, and not {found}")
        array: NDArray[Any] = given._array if isinstance(given, ndarray) else given
        return array


@_published
class ResourceDescriptor:
    """What an object reads: a CUDA array, or plain memory."""

    def __init__(
        self,
        restype: int,
        cuArr: CUDAarray | None = None,
        arr: ndarray | None = None,
        chDesc: ChannelFormatDescriptor | None = None,
        sizeInBytes: int = 0,
        width: int = 0,
        height: int = 0,
        pitchInBytes: int = 0,
    ) -> None:
        if restype not in (_ARRAY, _LINEAR, _PITCH_2D):
            raise NotImplementedError("the resource is an array, linear or pitched, as in CuPy")
        if any(x is None for x in ([cuArr] if restype == _ARRAY else [arr, chDesc])):
            raise TypeError("a resource needs `cuArr`, or for plain memory `arr` and `chDesc`")
        self.cuArr, self.arr, self.chDesc, self._type = cuArr, arr, chDesc, restype
        self._sizes = sizeInBytes, width, height, pitchInBytes


@_published
class TextureDescriptor:
    """How a texture is read."""

    def __init__(
        self,
        addressModes: Sequence[int] | None = None,
        filterMode: int = 0,
        readMode: int = 0,
        sRGB: int | None = None,
        borderColors: Sequence[float] | None = None,
        normalizedCoords: int | None = None,
        maxAnisotropy: int | None = None,
    ) -> None:
        if sRGB:
            raise lacking("a texture with sRGB")
        self._sampler = Sampler(
            [textures.AddressMode(mode) for mode in (*(addressModes or ()), 0, 0, 0)[:3]],
            bool(filterMode),
            bool(readMode),
            bool(normalizedCoords),
            struct.pack("<4f", *(*(borderColors or ()), 0, 0, 0, 0)[:4]),
        )


class Handle:
    """What a kernel takes as a `cudaTextureObject_t` or a `cudaSurfaceObject_t`."""

    def __init__(self, tag: Tag, resource: Any, sampler: Sampler) -> None:
        self.ResDesc, array = resource, resource.cuArr
        self._memory: NDArray[np.uint8]
        self._refresh: Callable[[], object] = lambda: None
        if resource._type == _ARRAY:
            format, shapes, level = self._in_array(array)
        else:
            format, shapes, level = self._in_plain_memory(resource)
        if not sampler.can_read(format):
            raise CudaError(_BAD_NORMALIZATION, f"texels of {format.dtype} cannot be normalised")
        if not sampler.can_filter(format):
            raise CudaError(
                _BAD_FILTER, f"texels that are read as {format.dtype} cannot be filtered"
            )
        self.ptr = memory.address_of(self._memory)
        head = textures.descriptor(self.ptr, tag, shapes, format, [level], sampler)
        self._memory[:DESCRIPTOR_BYTES] = np.frombuffer(head, np.uint8)

    def _in_array(self, array: CUDAarray) -> tuple[Format, Flags, Level]:
        if not array._free:
            raise lacking(f"a CUDAarray with more than {_MAX_OBJECTS} objects")
        self._memory = array._block[(start := array._free.pop()) :]
        weakref.finalize(self, array._free.append, start)
        sides, format = (array.width, array.height or 1, array.depth or 1), array._format
        level = Level(array.ptr, *sides, array.width * format.nbytes)
        return format, textures.shapes_of(array.ndim, array.height), level

    def _in_plain_memory(self, resource: Any) -> tuple[Format, Flags, Level]:
        format, (nbytes, width, height, pitch) = resource.chDesc._format(), resource._sizes
        if resource._type == _LINEAR:
            shapes, width, height, pitch = Flags.LINEAR_MEMORY, nbytes // format.nbytes, 1, 0
        else:
            shapes, nbytes = textures.shapes_of(2, height), pitch * (height - 1)
            nbytes += width * format.nbytes
            if pitch % (unit := devices.attributes(devices.current())["TexturePitchAlignment"]):
                raise CudaError(INVALID_VALUE, f"the pitch, {pitch}, is not a multiple of {unit}")
        if width < 1 or height < 1:
            raise CudaError(INVALID_VALUE, "the resource's size is 0")
        source = pointers.span(resource.arr.data.ptr, nbytes, "the texture's memory")
        self._memory = memory.empty((DESCRIPTOR_BYTES + nbytes,), np.uint8)
        copy = self._memory[DESCRIPTOR_BYTES:]
        self._refresh = lambda: np.copyto(copy, source)
        self._refresh()
        return format, shapes, Level(memory.address_of(copy), width, height, 1, pitch)

    def _for_launch(self) -> NDArray[np.uint8]:
        """The descriptor and the texels."""
        self._refresh()
        return self._memory


@_published
class TextureObject(Handle):
    """Pass it to a kernel's `cudaTextureObject_t`."""

    def __init__(self, ResDesc: ResourceDescriptor, TexDesc: TextureDescriptor) -> None:
        super().__init__(Tag.TEXTURE, ResDesc, TexDesc._sampler)
        self.TexDesc = TexDesc


@_published
class SurfaceObject(Handle):
    """Pass it to a kernel's `cudaSurfaceObject_t`."""

    def __init__(self, ResDesc: ResourceDescriptor) -> None:
        if ResDesc.cuArr is None or not ResDesc.cuArr.flags & _SURFACE_LOAD_STORE:
            raise CudaError(
                INVALID_VALUE, "a surface needs a CUDAarray with cudaArraySurfaceLoadStore"
            )
        super().__init__(Tag.SURFACE, ResDesc, Sampler())
