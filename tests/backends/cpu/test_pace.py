"""A launch that has been brief starts on one core. No test here depends on how long one takes."""

import numpy as np
import pytest

import gpu_notebook as gn

SOURCE = """
__global__ void spin(unsigned* x, int rounds, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned state = i;
  for (int round = 0; round < rounds; round++) state = state * 1664525 + 1;
  x[i] += state + 1;
}
"""


@pytest.mark.parametrize("blocks", [2, 13, 100])
def test_one_that_runs_late_still_does_each_block_once(cpu, blocks):
    launch, n = gn.compile(SOURCE, check=False)["spin"][blocks, 32], blocks * 32
    wanted = np.arange(n, dtype=np.uint32)
    for _ in range(3000):
        wanted = wanted * np.uint32(1664525) + np.uint32(1)

    def brief_and_then_long(count):
        for _ in range(50):
            launch(x := np.zeros(count, np.uint32), 0, 0)
        launch(x, 3000, n)
        return x

    for _ in range(3):
        np.testing.assert_array_equal(brief_and_then_long(n), wanted + 1)
    with pytest.raises(gn.KernelError, match=rf"block \({blocks - 1}, 0, 0\) \w+ x\[{n - 1}\]"):
        brief_and_then_long(n - 1)
