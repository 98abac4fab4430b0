"""The canvas's pictures and files, where no browser is."""

import base64
import importlib
import io
import subprocess
import sys
import tracemalloc

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import Normalize
from PIL import Image, ImageSequence

import gpu_notebook as gn

MAGENTA = [255, 0, 255, 255]
RANDOM = np.random.default_rng(0).random((16, 16, 4))


def picture(canvas):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(canvas._picture()["image/png"]))))


def shown(array, **options):
    """One colour for each element."""
    canvas = gn.Canvas(**options)
    canvas.show(array)
    pixels = picture(canvas)
    rows, columns = (
        ((np.arange(side) + 0.5) * shown_side / side).astype(int)
        for side, shown_side in zip(np.shape(array)[:2], pixels.shape[:2], strict=True)
    )
    return pixels[np.ix_(rows, columns)]


def frames_in(path):
    with Image.open(path) as file:
        return [
            (np.asarray(frame.convert("RGBA")), frame.info["duration"])
            for frame in ImageSequence.Iterator(file)
        ]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("limits", [(None, None), (20, 90), (None, 64), (-30, None)])
@pytest.mark.parametrize(
    "cmap",
    ["viridis", "tab10", matplotlib.colormaps["gray"].with_extremes(under="b", over="r")],
    ids=["viridis", "tab10", "extremes"],
)
def test_a_2d_array_has_matplotlibs_colours(dtype, limits, cmap):
    values = (127 * RANDOM[..., 0]).astype(dtype)[::-1].T
    wanted = matplotlib.colormaps.get_cmap(cmap)(
        Normalize(*limits)(values.astype("f8")), bytes=True
    )
    assert np.array_equal(shown(values, cmap=cmap, vmin=limits[0], vmax=limits[1]), wanted)


@pytest.mark.parametrize(
    ("values", "options", "greys"),
    [
        (np.float32([-3e38, 0, 3e38]), {}, [0, 128, 255]),
        ([-1.7e308, 0, 1.7e308], {}, [0, 128, 255]),
        ([0, 5e-324, 1e-323], {}, [0, 128, 255]),
        (np.float32([0, 1e-45]), {}, [0, 255]),
        (np.int8([-128, 127]), {}, [0, 255]),
        (np.float32([2**24, 2**24 + 2]), {"vmin": 2**24 - 1, "vmax": 2**24 + 3}, [64, 192]),
        ([7, 7], {}, [0, 0]),
        ([7, 7], {"vmax": 1}, [255, 255]),
        ([True, True], {}, [255, 255]),
    ],
)
def test_limits_at_the_edges(values, options, greys):
    assert shown([values], cmap="gray", **options)[0, :, 0].tolist() == greys


def test_nan_and_infinity_stand_out_and_leave_the_limits_alone():
    values = np.array([[1, 3, np.nan, np.inf, -np.inf]])
    assert shown(values, cmap="gray")[0].tolist() == [[0, 0, 0, 255], [255] * 4, *[MAGENTA] * 3]
    assert shown(values, cmap="cool")[0, 2].tolist() == [0, 255, 0, 255]
    blue = matplotlib.colormaps["gray"].with_extremes(bad="b")
    assert shown(values, cmap=blue)[0, 2].tolist() == [0, 0, 255, 255]
    assert shown([[np.nan]]).tolist() == shown([[[0, np.nan, 0]]]).tolist() == [[MAGENTA]]


def test_a_large_array_is_sampled_but_its_one_nan_shows():
    values = np.zeros((3000, 2500), np.float32)
    values[2999, 1001], values[1, 1] = np.nan, 4
    canvas = gn.Canvas(size=1024)
    canvas.show(values)
    pixels = canvas._stream.frame.pixels
    assert (pixels.data.shape, pixels.limits, pixels.nans) == ((1000, 834), (0, 4), 1)
    assert (picture(canvas)[-1] == MAGENTA).all(axis=1).any()


@pytest.mark.parametrize("shape", [(600, 513), (1024, 1024), (1500, 30)])
@pytest.mark.parametrize("make", [np.asarray, gn.Image])
def test_one_nan_shows_in_a_picture_that_is_smaller_than_its_array(shape, make):
    for at in 0, 1, 2, 3, 17, -2, -1:
        values, canvas = np.zeros(shape, np.float32), gn.Canvas(size=256)
        values[at, at] = np.nan
        canvas.show(make(values))
        assert 1 <= (picture(canvas) == MAGENTA).all(axis=2).sum() <= 9


@pytest.mark.parametrize(
    ("shape", "wanted"), [((192, 320), (307, 512)), ((3, 3), (512, 512)), ((900, 9), (512, 16))]
)
def test_size_is_the_longer_side(shape, wanted):
    canvas = gn.Canvas()
    canvas.show(np.zeros(shape))
    assert picture(canvas).shape[:2] == wanted


@pytest.mark.parametrize(
    ("colour", "wanted"),
    [
        ([0, 200.0, np.nan], 1),
        ([0, 1, -0.1], 1),
        ([0, 256, 1], 255),
        ([0, 255, 1], None),
        ([-1e-7, 1 + 1e-7, np.inf], None),
    ],
)
def test_a_frame_tells_that_its_colours_were_clipped(colour, wanted):
    canvas = gn.Canvas()
    canvas.show([[colour]])
    assert canvas._stream.frame.pixels.clipped_at == wanted


def test_colours_are_read_as_imshow_reads_them():
    assert shown([[[0.2, 7.0, -1.0]]]).tolist() == [[[51, 255, 0, 255]]]
    assert shown([[[51, 300, -1, 9]]]).tolist() == [[[51, 255, 0, 9]]]
    assert shown(np.int8([[[51, 127, -1]]])).tolist() == [[[51, 127, 0, 255]]]
    assert shown([[[True, False, True]]]).tolist() == [[MAGENTA]]
    assert np.array_equal(shown(RANDOM[..., :1]), shown(RANDOM[..., 0]))


@pytest.mark.parametrize("channels", [0, slice(1), slice(3), slice(4)])
@pytest.mark.parametrize("make", [np.asarray, gn.tensor])
def test_an_image_is_shown_as_it_shows_itself_and_a_kernel_reads_four_channels(channels, make):
    values = RANDOM[..., channels].astype("f4")
    image, wanted = gn.Image(make(values)), np.ones((16, 16, 4), "f4")
    wanted[..., : 4 if channels == slice(4) else 3] = np.atleast_3d(values)
    wanted = np.rint(255 * wanted[::-1])
    assert np.array_equal(Image.open(io.BytesIO(image._repr_png_())), wanted)
    assert np.abs(shown(image) - wanted).max() <= 2  # matplotlib's greys are rounded down.
    source = "function copy(image) { this.color(image[this.thread.y][this.thread.x]); }"
    copy = gn.compile(source, language="js")["copy"]
    assert np.array_equal(copy(image, output=[16, 16]), wanted)


def test_other_libraries_arrays():
    torch, xarray = pytest.importorskip("torch"), pytest.importorskip("xarray")
    values = np.arange(12, dtype="f4").reshape(3, 4)
    for given in [
        gn.tensor(values.T).T,
        gn.tensor(values, requires_grad=True) * 1,
        torch.tensor(values, requires_grad=True) * 1,
        torch.tensor(values, dtype=torch.bfloat16),
        Image.fromarray(values),
        xarray.DataArray(values),
        xarray.DataArray(values).chunk(2),
    ]:
        assert np.array_equal(shown(given), shown(values))


def test_arrays_on_a_device(device):
    values = RANDOM[..., 0].astype("f4")
    assert np.array_equal(shown(gn.tensor(values, device=device).T), shown(values.T))
    if device == "cuda":
        on_gpu = importlib.import_module("cupy").asarray(values)
        assert np.array_equal(shown(on_gpu.T), shown(values.T))


def test_the_array_may_be_overwritten_and_a_refused_one_loses_nothing():
    canvas, values = gn.Canvas(cmap="gray", size=510), np.eye(3)
    canvas.show(values)
    values[:] = 0
    with pytest.raises(ValueError, match="the shape must be"):
        canvas.show(values[0])
    assert np.array_equal(picture(canvas)[..., 0], 255 * np.kron(np.eye(3), np.ones((170, 170))))
    assert repr(canvas) == "<canvas of 3 x 3 pixels, at frame 1>"


@pytest.mark.parametrize(
    ("do", "error", "told"),
    [
        (lambda c: c.show(np.zeros((3, 8, 8))), ValueError, "move the channels to the last axis"),
        (lambda c: c.show(np.zeros((0, 8))), ValueError, r"so not \(0, 8\)"),
        (lambda c: c.show(np.broadcast_to(0, (10**5, 10**5))), ValueError, "67,108,864 pixels"),
        (lambda c: c.show(np.eye(2) * 1j), TypeError, "real numbers, not complex128"),
        (lambda c: c.show(None), TypeError, "an array is needed, not NoneType"),
        (lambda c: c.show(np.ma.masked_equal(np.eye(2), 0)), TypeError, "filled"),
        (lambda c: c.show(RANDOM, vmax=2), ValueError, "vmax is for a 2D array"),
        (lambda c: c.show(np.eye(2), cmap="infreno"), ValueError, "did you mean 'inferno'"),
        (lambda c: c.close() or c.show(np.eye(2)), ValueError, "has been closed"),
        (lambda c: gn.Canvas(cmap=3), TypeError, "cmap must be a name"),
        (lambda c: gn.Canvas(vmin=2, vmax=1), ValueError, "vmin must not be above vmax"),
        (lambda c: gn.Canvas(vmax=np.nan), ValueError, "vmax must be one finite number"),
        (lambda c: gn.Canvas(size=5000), ValueError, "from 16 to 1024"),
        (lambda c: c.recording("run.mp4"), ValueError, "must end in .gif"),
        (lambda c: c.recording("no/such/run.gif"), FileNotFoundError, "there is no folder"),
        (lambda c: gn.Image(np.zeros(4)), ValueError, r"Image: the shape must be .* not \(4,\)"),
        (lambda c: gn.Image(np.zeros((4, 4, 2))), ValueError, "Image: the shape must be"),
        (lambda c: gn.Image(np.full((4, 4), 200)), ValueError, "divide bytes by 255"),
        (lambda c: gn.Image(gn.tensor([[200]])), ValueError, "divide bytes by 255"),
        (lambda c: gn.Image("cat.png"), TypeError, "Image: an array is needed, not str"),
    ],
)
def test_bad_input(do, error, told):
    with pytest.raises(error, match=told):
        do(gn.Canvas())


@pytest.mark.parametrize("name", ["run.gif", "run.png"])
def test_a_file_has_every_frame_at_the_right_times(tmp_path, name):
    arrays = [
        RANDOM[..., 0],
        RANDOM[..., 0],
        RANDOM[..., 1],
        RANDOM[..., :3],
        np.eye(4),
        [[np.nan]],
    ]
    source = iter(arrays)
    gn.animate(lambda: next(source), save=tmp_path / name, size=32)
    pictures, durations = zip(*frames_in(tmp_path / name), strict=True)
    for found, array in zip(pictures, arrays, strict=True):
        canvas = gn.Canvas(size=32)
        canvas.show(array)
        assert np.array_equal(found, picture(canvas))
    assert sum(durations) == pytest.approx(200)


def test_an_error_keeps_the_old_file_and_an_interrupt_saves_the_run(tmp_path):
    path, canvas = tmp_path / "run.gif", gn.Canvas()
    path.write_text("old")

    def record(error):
        with canvas.recording(path):
            for size in 2, 4:
                canvas.show(np.eye(size))
            raise error

    with pytest.raises(ZeroDivisionError):
        record(ZeroDivisionError)
    with pytest.raises(ValueError, match="no frame was shown"), canvas.recording(path):
        pass
    assert path.read_text() == "old"
    with pytest.raises(KeyboardInterrupt):
        record(KeyboardInterrupt)
    assert len(frames_in(path)) == 2
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["run.gif", "run.png"])
def test_saving_needs_no_more_memory_for_more_frames(tmp_path, name):
    def peak(frames):
        tracemalloc.start()
        try:
            gn.animate(lambda: np.random.rand(64, 64), frames, save=tmp_path / name, size=64)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    assert peak(200) - peak(10) < 400_000  # The file has over 1 MB.


def test_in_a_script_an_endless_animation_ends_and_says_so():
    code = "import gpu_notebook as gn; gn.animate(lambda: [[1, 2]], fps=0.1)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("The animation ended after 100 frames. Stop cannot be pressed")
