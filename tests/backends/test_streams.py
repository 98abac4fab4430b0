"""Capturing what a library with handles of its own prints. Only Windows has such."""

import ctypes
import io
import sys

from gpu_notebook.backends import streams


def test_a_handle_that_was_taken_while_loading_is_captured(monkeypatch):
    api = ctypes.WinDLL("kernel32")
    api.GetStdHandle.restype = ctypes.c_void_p
    monkeypatch.setattr(sys, "stdout", io.StringIO())  # As in a notebook.
    before = api.GetStdHandle(-11)
    with streams.loading_driver():
        kept = ctypes.c_void_p(api.GetStdHandle(-11))
    assert api.GetStdHandle(-11) == before
    for text in b"a long first line", b"second":
        with streams.forwarded() as printed:
            assert api.WriteFile(kept, text, len(text), ctypes.byref(ctypes.c_ulong()), None)
        assert printed == text
