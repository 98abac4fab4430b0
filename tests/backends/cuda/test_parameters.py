"""The memory that `cuLaunchKernel` is given."""

import ctypes
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gpu_notebook.backends.cuda.parameters import Parameters
from gpu_notebook.backends.interface import Buffer, PointerField, Struct
from gpu_notebook.backends.signature import Parameter, Signature, ValueType


def number(dtype, is_pointer=False):
    dtype = np.dtype(dtype)
    return Parameter("", "", ValueType(dtype.itemsize, dtype.itemsize, dtype), is_pointer)


def read(address, sizes):
    pointers = (ctypes.c_void_p * len(sizes)).from_address(address)
    return [ctypes.string_at(pointer, size) for pointer, size in zip(pointers, sizes, strict=True)]


def test_every_kind_of_value():
    numbers = [np.True_, np.int8(-2), np.float16(1.5), np.uint64(2**63), np.float32(0.25)]
    parameters = [number(value.dtype) for value in numbers]
    parameters += [
        number("f4", True),
        number("f4", True),
        Parameter("", "", ValueType(24, 8, None)),
    ]
    buffer = Buffer(0x1234, 4, None)
    record = Struct(b"a" * 24, (PointerField(8, "", buffer, 4),))
    packer = Parameters(Signature("k", tuple(parameters)))
    address = packer.pack([value.item() for value in numbers] + [buffer, None, record])
    pointer = struct.pack("<Q", 0x1234)
    expected = [value.tobytes() for value in numbers]
    expected += [pointer, bytes(8), b"a" * 8 + pointer + b"a" * 8]
    assert read(address, list(map(len, expected))) == expected


def test_threads_do_not_overwrite_each_others_values():
    packer = Parameters(Signature("k", (number("u1"),)))
    address = packer.pack([1])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(packer.pack, [2]).result()
    assert read(address, [1]) == [b"\x01"]


def test_no_parameters():
    assert Parameters(Signature("k", ())).pack(()) != 0
