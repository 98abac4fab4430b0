"""The profile's view in JupyterLab."""

import json

import pytest

from tests.profiler.kernels import TRANSPOSES

expect = pytest.importorskip("playwright.sync_api", reason="install the `browser` extra").expect


def test_it_steps_through_a_warps_barriers_by_mouse_and_keyboard(lab):
    source = TRANSPOSES.partition("template <int PAD>")[2].replace(" + PAD", "")
    source = source.replace("__syncthreads();", "__syncthreads();  // <b>wait</b>")
    launch = "a = np.ones(4096, 'f4')\ntiled[(2, 2), (32, 32)].profile(a, a + 1, 64)"
    tab = lab.new(f"%%gpukernel\n{source}", launch)
    tab.run_all()
    output = tab.output(2)
    caption, picture = output.locator(".gn-caption"), output.get_by_role("application")
    expect(output.locator("tr[data-level=bad]")).to_contain_text("8  out[y * n + x] = tile[")
    expect(output.locator(".gn-lines")).to_contain_text("<b>wait</b>")
    expect(caption).to_contain_text("31 bank conflicts")
    output.get_by_role("combobox", name="Warp").select_option("3")
    for key in "ArrowDown", "b", "ArrowDown":
        picture.press(key)
    expect(caption).to_contain_text("Lane 1, thread (1, 3), reads tile[1][3], in bank 3.")
    output.get_by_role("combobox", name="Block").select_option(label="(1, 0)")
    picture.press("ArrowRight")
    expect(caption).to_contain_text("writes out[2241]")
    output.get_by_role("button", name="Previous barrier").click()
    expect(output).to_contain_text("1 of 2: from the start to the barrier on line 6")
    picture.locator("[data-lanes='5']").last.hover()
    expect(caption).to_have_text("4 sectorsLane 5, thread (5, 3), reads in[229].")
    saved = tab.save()["cells"]
    assert len(saved) == 3  # No key was a shortcut.
    assert "image/svg+xml" in saved[2]["outputs"][0]["data"]
    assert len(json.dumps(saved)) < 60_000
