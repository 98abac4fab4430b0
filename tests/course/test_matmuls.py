import pytest

from tests.course.arrays import assert_close, floats, grid_over, unwritten

ragged = pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (67, 45, 83)])


def check_product(kernel, rng, tile, block, m, n, k):
    a, b, c = floats(rng, m, k), floats(rng, k, n), unwritten((m, n))
    kernel[grid_over((m, n), (tile, tile)), block](a, b, c, m, n, k)
    assert_close(c, a.astype(float) @ b, 1e-4)


@ragged
@pytest.mark.parametrize(("name", "tile"), [("naive", 16), ("tiled", 16), ("views", 8)])
def test_one_result_for_each_thread(lesson, rng, name, tile, m, n, k):
    check_product(lesson(f"matmul_{name}")["matmul"], rng, tile, (tile, tile), m, n, k)


@ragged
def test_a_column_of_results_in_registers(lesson, rng, m, n, k):
    template = lesson("matmul_1d_registers")["matmul"]
    check_product(template.specialize(32, 32, 4, 8), rng, 32, 128, m, n, k)


@pytest.mark.parametrize(("m", "n", "k"), [(1, 4, 4), (131, 76, 52)])
def test_a_tile_of_results_with_float4_loads(lesson, rng, m, n, k):
    check_product(lesson("matmul_2d_registers")["matmul"], rng, 64, 128, m, n, k)
