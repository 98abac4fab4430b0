"""Numba's devices, memory, streams and events, with no kernel."""

import asyncio
import time

import numpy as np
import pytest
from numba import cuda
from numba.cuda.cudadrv import driver
from numba.cuda.cudadrv.driver import CudaAPIError
from numba.cuda.cudadrv.error import CudaDriverError

from gpu_notebook.support import gpus


def test_a_device_is_found(capsys):
    assert cuda.is_available()
    assert cuda.detect()
    assert f"Found {len(cuda.gpus)} CUDA devices" in capsys.readouterr().out
    assert cuda.select_device(0).id == cuda.gpus.current.id == 0
    assert cuda.runtime.get_version() >= (11, 2)
    with pytest.raises(IndexError):
        cuda.select_device(len(cuda.gpus))


@pytest.mark.emulation_only
def test_the_device_has_each_attribute_that_numba_lists():
    device = cuda.get_current_device()
    values = {name: getattr(device, name) for name in driver.DEVICE_ATTRIBUTES}
    assert (values["WARP_SIZE"], values["MAX_BLOCK_DIM_Z"]) == (32, 64)
    assert values["MULTIPROCESSOR_COUNT"] == gpus.T4.multiprocessors
    assert (device.name, device.compute_capability) == (b"Tesla T4 (emulated on the CPU)", (7, 5))


def test_memory_is_counted_and_runs_out():
    context = cuda.current_context()
    context.memory_manager.deallocations.clear()
    before, total = context.get_memory_info()
    held = cuda.device_array(64 << 20, np.uint8)
    assert 0 < before <= total
    assert context.get_memory_info().free <= total - held.nbytes
    with pytest.raises(CudaAPIError, match="cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY"):
        cuda.device_array(2 * total, np.uint8)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i1", "f4", "c16", "M8[s]", "i2,f8"])
def test_a_device_array_is_a_copy_with_views(dtype, order):
    host = np.arange(24).reshape(4, 6).astype(dtype, order)
    expected, array = host.copy(), cuda.to_device(host)
    host[:] = host[0, 0]
    for index in np.s_[:], np.s_[1], np.s_[1:3, ::2], np.s_[:, 5], np.s_[2:2]:
        np.testing.assert_array_equal(array[index].copy_to_host(), expected[index])
    flat = array.reshape(24, order=order)
    np.testing.assert_array_equal(flat.copy_to_host(), expected.ravel(order))
    flat[:2].copy_to_device(flat[22:])
    assert array.copy_to_host()[0, 0] == expected.ravel(order)[22]


def test_the_host_cannot_use_a_device_arrays_memory():
    array = cuda.to_device(np.arange(4.0))
    for use in memoryview, lambda a: a + 1:
        with pytest.raises(TypeError):
            use(array)
    np.asarray(array)[:] = 9
    assert array[3] == 3


def test_a_hosts_address_is_not_device_memory():
    host = np.zeros(4)
    with pytest.raises(CudaAPIError, match=r"cuPointerGetAttribute .* CUDA_ERROR_INVALID_VALUE"):
        cuda.from_cuda_array_interface(host.__array_interface__)


@pytest.mark.emulation_only
def test_a_copy_beyond_an_allocation_is_refused():
    array = cuda.device_array(10, np.uint8)
    with pytest.raises(CudaAPIError, match="11 bytes were asked for, and the allocation has 10"):
        driver.device_memset(array, 0, 11)


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_mapped_and_managed_arrays_are_on_both_sides(make):
    array = make(5, np.int32)
    array[:] = range(5)
    on_device = cuda.as_cuda_array(array)
    assert on_device[3] == 3
    on_device.copy_to_device(np.full(5, 7, np.int32))
    cuda.synchronize()
    assert array.tolist() == [7] * 5


def test_an_array_that_is_mapped_for_a_while_sees_both_sides_writes():
    host = np.zeros(4)
    with cuda.mapped(host) as on_device:
        host[0] = 1
        on_device[2:].copy_to_device(np.array([3.0, 4.0]))
        cuda.synchronize()
        host[3] = 5
        assert on_device.copy_to_host().tolist() == host.tolist() == [1, 0, 3, 5]


def test_an_array_is_pinned_once_at_a_time():
    host = np.zeros(1000)
    with cuda.pinned(host), pytest.raises(CudaAPIError, match="ALREADY_REGISTERED"):
        cuda.pinned(host[500:]).__enter__()
    with cuda.pinned(host):
        cuda.to_device(np.ones(1000)).copy_to_host(host)
    assert host.all()


def test_a_streams_callbacks_come_in_its_order():
    stream, seen, result = cuda.stream(), [], cuda.pinned_array(3)
    result[:] = 0
    with cuda.defer_cleanup(), cuda.profiling(), stream.auto_synchronize():
        stream.add_callback(lambda *given: seen.append((*given, result.sum())), "before")
        cuda.to_device(np.ones(3), stream).copy_to_host(result, stream)
        stream.add_callback(lambda *given: seen.append((*given, result.sum())), "after")
    assert seen == [(stream, 0, "before", 0), (stream, 0, "after", 3)]

    async def wait():
        return await stream.async_done()

    assert asyncio.run(wait()) is stream


@pytest.mark.emulation_only
def test_a_callback_may_not_call_cuda():
    with pytest.warns(UserWarning, match="CUDA_ERROR_NOT_PERMITTED: a stream's callback"):
        cuda.stream().add_callback(lambda *_: cuda.synchronize())
    cuda.synchronize()


def test_events_give_the_time_between_them_once_both_are_recorded():
    start, end, untimed = cuda.event(), cuda.event(), cuda.event(timing=False)
    start.record()
    start.synchronize()
    untimed.record()
    untimed.synchronize()
    for other in end, untimed:
        with pytest.raises(CudaAPIError, match="CUDA_ERROR_INVALID_HANDLE"):
            start.elapsed_time(other)
    time.sleep(0.02)
    end.record(stream := cuda.stream())
    end.wait(stream)
    end.synchronize()
    assert end.query()
    assert 15 < cuda.event_elapsed_time(start, end) < 10_000


@pytest.mark.emulation_only
def test_ipc_is_refused_by_name():
    with pytest.raises(CudaDriverError if driver.SUPPORTS_IPC else OSError, match="IPC"):
        cuda.device_array(4).get_ipc_handle()
