"""Calling JavaScript kernels: arguments, results, maps, images, tapes and faults."""

import _thread
import io
import pickle
import re
import threading

import numpy as np
import pytest

import gpu_notebook as gn
from gpu_notebook.backends.selection import resolve
from tests.conftest import using

MATMUL = """function matmul(a, b) {
  let sum = 0;
  for (let i = 0; i < b.length; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];
  return sum;
}"""
SCALE = "function scale(a, by) { return a[this.thread.x] * by; }"
NINE = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
SQUARED = [[30, 36, 42], [66, 81, 96], [102, 126, 150]]


def test_lists_give_float32_numpy(js, device):
    kernel = js(MATMUL, output=[3, 3])
    found = kernel(NINE, NINE)
    assert (type(found), found.dtype, found.tolist()) == (np.ndarray, np.float32, SQUARED)
    assert re.fullmatch(rf"<kernel matmul\(a, b\) on {device}( \(.+\))?>", repr(kernel))
    assert 0 < kernel.time(NINE, NINE).best < 1
    opening = {"opencl": "__kernel void", "webgpu": "fn"}.get(device)
    assert f"{opening or '__global__ void'} matmul" in kernel.module.source()
    if opening:
        with pytest.raises(gn.DeviceError, match=rf"no PTX on {device}.*\.source\(\)"):
            kernel.module.ptx()
    else:
        assert ".entry matmul" in kernel.module.ptx()


def test_the_result_is_the_output_reversed(js):
    kernel = js(
        "function(){ const t = this.thread, o = this.output; return t.x+o.x*(t.y+o.y*t.z); }"
    )
    small = [300], [1, 70], [33, 9], [300, 2], [5, 3, 2], [40, 9, 3], [4, 0]
    for output in *small, [130, 1, 65536], [2**23 + 5]:
        wanted = np.arange(np.prod(output), dtype=np.float32).reshape(output[::-1])
        np.testing.assert_array_equal(kernel(output=output), wanted, str(output), strict=True)


def test_one_tensor_for_several_arguments(js):
    kernel = js("function k(a, b, c) { return a[0] + 10 * b[1] + 100 * c[2]; }", output=1)
    x, y = gn.tensor([1.0, 2, 3]), gn.tensor([4.0, 5, 6])
    assert [kernel(x, y, x).item(), kernel(x, y, y).item()] == [351, 651]
    with gn.Tape() as tape:
        found = kernel(x, x, x)
    tape.run()
    assert found.item() == 321


def test_any_dtype_and_strides(js):
    kernel, a = js(MATMUL, output=[3, 3]), np.array(NINE)
    for given in (
        a.T.copy().T,
        a.astype(">f8"),
        a.astype(np.uint8),
        gn.tensor(a),
        tuple(map(tuple, NINE)),
    ):
        assert np.asarray(kernel(given, a)).tolist() == SQUARED


def test_results_are_of_the_kind_given_and_feed_the_next_kernel(js, device):
    torch, kernel = pytest.importorskip("torch"), js(SCALE, output=2)
    first = kernel([1, 2], 2, pipeline=True)
    second = kernel(first, np.float32(0.5))
    assert (first.device, second.device, second.tolist()) == (device, device, [1, 2])
    given = torch.tensor([1.0, 2.0], device="cuda" if device == "cuda" else "cpu")
    assert torch.equal(kernel(given, True), given)
    assert kernel(given.cpu(), 3).tolist() == [3, 6]


def test_constants(js):
    table, live = np.array([[1, 2], [3, 4]]), gn.tensor([10, 20])
    source = """const TWO = 2, half = (x) => x / TWO;
        const k = function () {
          const {table, live, on} = this.constants, {x} = this.thread;
          return on ? table[1][x] * this.constants.by + half(live[x]) : -1;
        };"""
    kernel = js(source, constants={"table": table, "live": live, "by": 0.5, "on": True}, output=2)
    table[:] = 0
    assert kernel().tolist() == [6.5, 12]
    live.assign([0, 2])
    assert kernel().tolist() == [1.5, 3]
    assert pickle.loads(pickle.dumps(kernel))().tolist() == [1.5, 3]


def test_kernels_are_the_functions_that_no_other_calls(device):
    source = "\ufeff'use strict';\r\nfunction f(x) { return x; }\r\n"
    source += "function g() { return f(1); }\r\nlet h = () => 2"
    assert list(gn.compile(source, "JS")) == ["g", "h"]
    source = "const f = () => 1, passed = () => 2, call = (f) => f(), k = () => call(passed);"
    assert list(gn.compile(source, "js")) == ["f", "k"]


def test_sizes_that_get_compiled_in_serve_no_other_sizes(js):
    kernel = js("function k(a) { return a[0][this.thread.x + 1] + a[0].length + this.output.x; }")
    for n, output in [(3, 70_000)] + [(4, 70_000)] * 21 + [(2, 70_000), (3, 70_001), (3, 4)]:
        wanted = [n + output + x if x < n else np.nan for x in (1, 2, 3, 4)]
        np.testing.assert_array_equal(kernel([np.arange(n)], output=output)[:4], wanted)


def test_a_kernel_is_compiled_for_its_sizes_only_where_that_pays(cpu):
    def sources(source, lengths):
        module = gn.compile(source, "js")
        for n in lengths:
            module["k"](np.ones((n, n), np.float32), output=[n, n])
        return len(module._script._functions)

    reading = "function k(a) { return a[this.thread.x][this.thread.y]; }"
    assert sources(reading, [300] * 25) == 1
    assert sources(reading, [8] * 25) == 1
    assert sources(reading, range(300, 310)) == 2
    assert sources(reading, [300] + [301] * 20) == 3


def test_kernel_maps(js):
    kernel = js("""function add(a, b) { return a + b; }
        function k(a) {
          const pair = (v) => [v, -v], sum = add(add(a[this.thread.x], 1), 1);
          return sum > 3 ? pair(sum)[1] : 0;
        }""")
    found = kernel([1, 2], output=2, maps=["add", "pair"])
    np.testing.assert_equal(
        found, {"result": [0, -4], "add": [3, 4], "pair": [[np.nan] * 2, [4, -4]]}
    )
    with pytest.raises(ValueError, match=r"no helper `sub`.*add, pair"):
        kernel([1, 2], output=2, maps="sub")


def test_an_image_has_y_going_up(js):
    from matplotlib.image import imread

    image = js("function k() { this.color(this.thread.x / 2, this.thread.y * 7, -1); }")(
        output=[3, 2]
    )
    wanted = [[[red, green, 0, 255] for red in (0, 128, 255)] for green in (255, 0)]
    assert isinstance(image, gn.Image)
    assert np.asarray(image).tolist() == wanted
    assert (imread(io.BytesIO(image._repr_png_())) * 255).round().tolist() == wanted
    again = js(
        """function k(image) {
        const p = image[this.thread.y][this.thread.x]; this.color(p.r, p[1], p.b, p.a); }"""
    )
    assert again(image, output=[3, 2]).numpy().tolist() == wanted


def test_a_pixel_without_alpha_is_opaque_and_an_image_has_two_axes(js):
    kernel = js("function k(pixels) { this.color(pixels[0]); }", output=[1, 1])
    assert kernel([[0, 1, 0]]).numpy().tolist() == [[[0, 255, 0, 255]]]
    assert kernel([[0, 1, 0, 0.2]]).numpy().tolist() == [[[0, 255, 0, 51]]]
    with pytest.raises(ValueError, match=r"must be \[width, height\]"):
        kernel([[0, 1, 0]], output=4)


def test_random_is_seeded_and_fresh_each_time(js):
    kernel = js("function k() { return [Math.random(), Math.random()]; }", output=[200, 100])
    gn.manual_seed(5)
    first, second = kernel(), kernel()
    gn.manual_seed(5)
    with gn.Tape() as tape:
        drawn = kernel()
    np.testing.assert_array_equal(tape.run(2, drawn)[0], [first, second])
    draws = np.stack([first, second]).transpose(0, 3, 1, 2).reshape(4, -1)
    assert 0 <= draws.min() < draws.max() < 1
    np.testing.assert_allclose(np.cov(draws) * 12, np.eye(4), atol=0.03)


def test_a_tape_replays_it_and_its_file_opens(js):
    source = (
        "function shift(a, n) { return a[(this.thread.x + n) % a.length] + this.constants.c[0]; }"
    )
    kernel, x = js(source, constants={"c": [0.5]}, output=3), gn.tensor([1.0, 2, 3], name="x")
    with gn.Tape() as tape:
        x.assign(kernel(kernel(x * 2, 1), 0) - 1)
    tape.run(2)
    assert x.tolist() == [12, 4, 8]
    assert "launch shift" in tape.listing()
    assert len(tape.profile()) == 4
    with pytest.raises(gn.FileError, match="trust=True"):
        gn.Tape.from_bytes(tape.to_bytes())
    loaded = gn.Tape.from_bytes(tape.to_bytes(), trust=True)
    loaded.run()
    assert loaded["x"].tolist() == [8, 16, 24]


def test_gradients_need_a_custom_op(js):
    kernel, x = js(SCALE, output=2), gn.tensor([1.0, 2], requires_grad=True)
    with pytest.raises(gn.TapeError, match="scale has no gradient"):
        (kernel(x, 3) + x).sum().backward()
    triple = gn.custom_op(lambda x: kernel(x, 3))
    triple.gradient(lambda grad, out, x: kernel(grad, 3))
    x.grad = None
    triple(x).sum().backward()
    assert x.grad.tolist() == [3, 3]


def test_a_constant_does_not_lose_its_gradient_silently(cpu):
    w, x = gn.ones(1, requires_grad=True), gn.ones(1)
    source = "function k(a) { return a[0] * this.constants.w[0]; }"
    with pytest.raises(gn.TapeError, match="k has no gradient"):
        (gn.compile(source, "js", constants={"w": w})["k"](x, output=1) * w).backward()


def test_check_names_the_lowest_thread_and_the_element():
    kernel = gn.compile(MATMUL, "js", check=True)["matmul"]
    assert kernel(NINE, NINE, output=[3, 3]).tolist() == SQUARED
    with pytest.raises(gn.KernelError) as caught:
        kernel(NINE, NINE, output=[300, 300])
    assert (caught.value.kind, caught.value.line) == ("out-of-bounds", 3)
    assert "thread (x = 3, y = 0) read b[0][3], but b has 3 x 3 elements." in str(caught.value)
    with gn.use("cpu"), gn.Tape() as tape:
        kernel(NINE, NINE, output=[3, 4])
    with pytest.raises(gn.KernelError, match=r"a\[3\]\[0\]"):
        tape.run()


def test_a_write_past_a_small_array_always_raises(js):
    kernel = js("function k() { const v = [0, 0]; v[this.thread.x] = 1; return v; }")
    assert kernel(output=2).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(gn.KernelError, match=r"wrote v\[2\], but v has 2 elements"):
        kernel(output=9)


def test_a_long_loop_finishes_or_raises(js, device):
    kernel = js("""function k(n) { const v = [0, 0];
        for (let i = 0; i < n; i++) for (let j = 0; j < this.thread.x; j++) v[0]++;
        v[v[0] === n * this.thread.x ? 1 : 2] = 1; return v[0]; }""")
    assert kernel(5000, output=3).tolist() == [0, 5000, 10000]
    if device == "webgpu" and "llvmpipe" in resolve().describe().hardware:
        with pytest.raises(gn.DeviceError, match=r"k did not finish.*65,535"):
            kernel(30000, output=3)
    else:
        assert kernel(30000, output=3).tolist() == [0, 30000, 60000]


def test_an_opencl_adapter_without_float64_refuses_only_what_needs_it(monkeypatch):
    source = """function plain(a) {
          const n = Math.floor(Math.fround(a[this.thread.x] / 2));
          return [a[n], n & 3, Math.max(n, 1) % 2, n < 1 ? a[0] ** 3 : a[this.thread.x / 2]]; }
        function exact(a, step) { const at = this.thread.x * step; return a[at]; }"""
    with using("opencl"):
        monkeypatch.setattr(resolve(), "lacks", {"float64"})
        module = gn.compile(source, "js", output=2)
        assert module["plain"]([1.5, 3]).tolist() == [[1.5, 0, 1, 3.375], [3, 1, 1, 1.5]]
        assert module["exact"]([1.5, 3], 1).tolist() == [1.5, 3]
        with pytest.raises(gn.DeviceError, match="exact needs float64 for `step`, `at`"):
            module["exact"]([1.5, 3], 0.5)


def test_an_endless_loop_can_be_interrupted():
    kernel = gn.compile("function k(n) { while (n > 0); return 1; }", "js", device="cpu")["k"]
    kernel(0.0, output=1)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        kernel(1.0, output=999)
    assert kernel(0.0, output=1) == 1


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "told"),
    [
        (
            [[[1], [2, 3]], 1],
            {},
            ValueError,
            r"`a` is ragged: its element \[0\] has length 1, but \[1\]",
        ),
        ([[1], np.ma.masked], {}, TypeError, "is masked, so it has no value"),
        ([[1, [2]], 1], {}, ValueError, r"\[0\] is a number"),
        ([NINE, 1], {}, TypeError, r"`a` has the shape \(3, 3\), but the kernel reads `a\[i\]`"),
        ([1, 1], {}, TypeError, "`a` is a number"),
        ([[1], [1]], {}, TypeError, "`by` has the shape .* uses it as a number"),
        ([["x"], 1], {}, TypeError, "`a` must hold real numbers"),
        ([[1], None], {}, TypeError, "`by`: .* not NoneType"),
        ([[1e300], 1], {}, OverflowError, "`a`: .* does not fit float32"),
        ([[1], 2**60], {}, OverflowError, r"2\*\*53"),
        ([[1]], {}, TypeError, r"scale\(a, by\) takes 2 arguments, not 1"),
        ([[1], 1], {"output": None}, TypeError, "needs the size of its result"),
        ([[1], 1], {"output": [1.5]}, TypeError, "whole numbers"),
        ([[1], 1], {"output": [1, 1, 1, 1]}, ValueError, "one to three"),
        ([[1], 1], {"output": [10**6, 10**6]}, ValueError, "more than"),
    ],
)
def test_bad_calls(arguments, keywords, error, told):
    with pytest.raises(error, match=told):
        gn.compile(SCALE, "js")["scale"](*arguments, **{"output": 1, **keywords})
