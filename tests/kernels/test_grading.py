"""`gn.verify`."""

import numpy as np
import pytest

import gpu_notebook as gn

SUM = """__global__ void total(const float* x, float* out, int n) {
  __shared__ float part[128];
  int t = threadIdx.x, i = blockIdx.x * 128 + t;
  part[t] = i < n ? x[i] : 0;
  for (int half = 64; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) part[t] += part[t + half];
  }
  if (t == 0) atomicAdd(out, part[0]);
}"""
RAISED = AssertionError, r"at n = 3\. It passed at n = 1\.\n`run` raised IndexError"


def floats(rng, n):
    return (rng.standard_normal(n, np.float32),)


def runner(kernel):
    def run(x):
        out = np.zeros(1, np.float32)
        kernel[-(-len(x) // 128), 128](x, out, len(x))
        return out

    return run


def test_a_right_kernel_passes(build, capsys):
    gn.verify(runner(build(SUM)["total"]), np.sum, floats)
    assert capsys.readouterr().out == "Passed at 15 sizes, from n = 1 to 10,007.\n"


def test_the_smallest_failing_size_is_named(build):
    kernel = build(SUM.replace("half = 64", "half = 16"))["total"]
    with pytest.raises(AssertionError, match=r"^failed at n = 33\. It passed at n = 1, 2, 3, 7"):
        gn.verify(runner(kernel), np.sum, floats)


def test_kernels_on_cpu_are_checked_only_meanwhile():
    run = runner(gn.compile(SUM.replace("__syncthreads();", ""), device="cpu")["total"])
    with pytest.raises(AssertionError, match=r"^failed at n = 1\.\nrace in total, line"):
        gn.verify(run, np.sum, floats)
    with pytest.warns(gn.KernelWarning, match="race in total"):  # Which is the default.
        run(np.ones(1, np.float32))


def test_an_empty_input_counts_as_unwritten():
    run = runner(gn.compile(SUM, device="cpu")["total"])
    with pytest.raises(AssertionError, match="nothing has written"):
        gn.verify(run, lambda x: 0, lambda rng, n: gn.empty(n, device="cpu"))


def test_kernels_on_a_tape_and_javascript_are_checked_too():
    kernel = gn.compile(SUM.replace("__syncthreads();", ""), device="cpu")["total"]

    def run(x):
        x, out = gn.tensor(x, device="cpu"), gn.zeros(1, device="cpu")
        with gn.Tape() as tape:
            kernel[1, 128](x, out, len(x))
        tape.run()
        return out

    with pytest.raises(AssertionError, match="race in total"):
        gn.verify(run, np.sum, floats, sizes=[1])
    source = "const k = (a) => a[this.thread.x + 1] > 9 ? 1 : 0"
    script = gn.compile(source, "js", device="cpu")["k"]
    with pytest.raises(AssertionError, match="out-of-bounds read in k"):
        gn.verify(lambda x: script(x, output=len(x)), np.zeros_like, floats)


def test_the_first_wrong_elements_are_shown():
    def run(x):
        x[1:, 1] = -1  # The reference has its own copy.
        return x.sum() * 0, x

    with pytest.raises(AssertionError) as caught:
        gn.verify(run, lambda x: (0, x), lambda rng, n: (np.full((n, 2), 10**9),), sizes=[9, 3])
    assert str(caught.value) == (
        "failed at n = 3.\nWrong elements in the second result: 2 of 6.\n"
        "  result[1, 1] is -1, but should be 1000000000\n"
        "  result[2, 1] is -1, but should be 1000000000"
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "told"),
    [
        (np.float32([0]), 1 / 3, "The result is 0.0, but should be 0.33333334."),
        (np.float32(1), 1 + 2e-9, "The result is 1.0, but should be 1.000000002."),
        (np.float32(1), 1e300, "The result is 1.0, but should be 1e+300."),
        ((1, 2), (1, 3), "The second result is 2, but should be 3."),
        (np.int8([1, 2]), [1, 3], "Wrong elements: 1 of 2.\n  result[1] is 2, but should be 3"),
    ],
)
def test_a_failure_can_be_printed(capsys, ours, theirs, told):
    gn.verify(lambda x: ours, lambda x: theirs, floats, rtol=0, raises=False)
    assert capsys.readouterr().out == f"Not yet: failed at n = 1.\n{told}\n"


@pytest.mark.parametrize(
    ("run", "reference", "options", "passes"),
    [
        (lambda x: x * 1.00001, lambda x: x, {}, True),
        (lambda x: x * 1.001, lambda x: x, {}, False),
        (lambda x: x * 1.001, lambda x: x, {"rtol": 0.01}, True),
        (lambda x: x + 0.05, lambda x: x, {"atol": 0.1}, True),
        (lambda x: x * 0, lambda x: x * 1e-20, {}, False),
        (lambda x: x * np.nan, lambda x: x, {}, False),
        (lambda x: x * np.nan, lambda x: x * np.nan, {}, True),
        (lambda x: x[:, None], lambda x: x, {}, False),
        (lambda x: x + 1j, lambda x: x + 2j, {}, False),
        (lambda x: 10**9 + 1, lambda x: 10**9, {}, False),
        (lambda x: (x, 10**6 + 1), lambda x: (x, 10**6), {"rtol": 0.01}, False),
        (lambda x: 2**60 + 1, lambda x: 2**60, {"atol": 1e-6}, False),
        (lambda x: np.uint8([3, 5]), lambda x: np.uint8([4, 4]), {"atol": 1}, True),
        (lambda x: float(x.sum()), lambda x: x.sum(dtype=float), {}, True),
        (lambda x: float(x.sum()) * 1.001, lambda x: x.sum(dtype=float), {}, False),
        (np.empty_like, lambda x: (2 * x).copy(), {"sizes": [7]}, False),
        (lambda x: np.cumsum(x), lambda x: np.cumsum(x, dtype=float), {}, True),
        (lambda x: x.astype(np.float16), lambda x: x, {}, True),
        (lambda x: gn.tensor(x), lambda x: x, {}, True),
        (lambda x: np.where(x > 9, x, 0), lambda x: np.exp(9 * x) / np.exp(9 * x).sum(), {}, False),
    ],
)
def test_what_counts_as_close(run, reference, options, passes):
    try:
        gn.verify(run, reference, floats, **options)
    except AssertionError:
        assert not passes
    else:
        assert passes


@pytest.mark.parametrize(
    ("shape", "last"),
    [(lambda n: (n, n), "255"), (lambda n: (n, 20), "10,007"), (lambda n: 20_000, "10,007")],
)
def test_only_arrays_that_outgrow_n_stop_it_early(capsys, shape, last):
    gn.verify(np.copy, np.copy, lambda rng, n: (np.zeros(shape(n), np.int8),))
    assert capsys.readouterr().out.endswith(f"to {last}.\n")


def forgetful(x):
    x.sum()


def strict(x):
    raise AssertionError("the loads are not coalesced")


def curt(x):
    raise AssertionError


def pair(x):
    return x, x


@pytest.mark.parametrize(
    ("run", "told"),
    [
        (forgetful, "`forgetful` returned nothing. Is `return` missing?"),
        (strict, "the loads are not coalesced"),
        (curt, "`curt` raised AssertionError"),
        (pair, "`pair` gave 2 results, and `reference` 1."),
    ],
)
def test_a_failure_is_told_in_the_users_words(capsys, run, told):
    gn.verify(run, lambda x: x, floats, raises=False)
    assert capsys.readouterr().out == f"Not yet: failed at n = 1.\n{told}\n"


@pytest.mark.parametrize("size", [1, 9])
def test_a_nan_gets_its_likely_causes(size):
    with pytest.raises(AssertionError, match=r"is nan, but should be .*\nNaN comes from"):
        gn.verify(lambda x: x * np.nan, lambda x: x, floats, sizes=[size])


def test_an_interrupt_says_where_it_came():
    def endless(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="Stopped at n = 1, in `endless`"):
        gn.verify(endless, np.sum, floats, raises=False)


def test_a_reference_may_give_a_pandas_series(capsys):
    gn.verify(np.copy, pytest.importorskip("pandas").Series, floats, sizes=[3])
    assert capsys.readouterr().out.startswith("Passed")


def test_the_cause_of_a_failure_has_only_the_users_frames():
    with pytest.raises(AssertionError) as caught:
        gn.verify(lambda x: x[9], np.sum, floats)
    assert caught.value.__cause__.__traceback__.tb_frame.f_code.co_filename == __file__


@pytest.mark.parametrize(
    ("arguments", "options", "error", "told"),
    [
        ((lambda x: None, np.sum, floats), {}, TypeError, "`run` returned None"),
        ((lambda x: x[0] + 0 * [1][len(x) // 3], np.sum, floats), {"sizes": [1, 3]}, *RAISED),
        ((lambda x: {"x": x}, np.sum, floats), {}, TypeError, "`run` returned {"),
        ((np.sum, lambda x, y: x, floats), {}, RuntimeError, "n = 1, `reference` raised TypeError"),
        ((np.sum, 3, floats), {"raises": False}, TypeError, "`reference` must be a function"),
        ((np.sum, np.sum, floats), {"sizes": []}, ValueError, "sizes"),
        ((np.sum, np.sum, floats), {"sizes": 100}, TypeError, "sizes"),
        ((np.sum, np.sum, floats), {"rtol": -1}, ValueError, "rtol"),
    ],
)
def test_mistakes(arguments, options, error, told):
    with pytest.raises(error, match=told):
        gn.verify(*arguments, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_masks_count_and_what_lies_under_them_does_not(dtype, capsys):
    def verify(ours, theirs):
        gn.verify(lambda: ours, lambda: theirs, lambda rng, n: (), sizes=[1], raises=False)
        return capsys.readouterr().out

    def masked(*numbers):
        return np.ma.array(numbers, dtype, mask=[False, True])

    assert "Passed" in verify(masked(1, 5), masked(1, 2**30))
    assert "Passed" in verify(np.array([1, np.nan]), masked(1, 5))
    assert "[0] is 2" in verify(masked(2, 5), masked(1, 2**30))
    assert "[1] is masked, but should be 5" in verify(masked(1, 5), np.array([1, 5], dtype))
    assert "but should be masked" in verify(np.array([1, 5], dtype), masked(1, 5))
    assert "is masked, but should be 0" in verify(np.ma.masked, dtype(0))
