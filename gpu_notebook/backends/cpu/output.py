"""What kernels printed."""

from __future__ import annotations

import ctypes

from gpu_notebook.cpu_runtime import abi

_HEADER = ctypes.sizeof(abi.Line)


def take(mailbox: abi.Mailbox) -> str:
    """Empty the mailbox's output. Blocks come in order, whichever cores ran them."""
    written, mailbox.output_bytes = mailbox.output_bytes, 0
    data = ctypes.string_at(mailbox.output, min(written, abi.OUTPUT_BYTES))
    lines, start = [], 0
    while start + _HEADER <= len(data):
        line = abi.Line.from_buffer_copy(data, start)
        start += _HEADER + line.bytes
        if start <= len(data):
            lines.append((line.block, _one_call(data[start - line.bytes : start])))
    lines.sort(key=lambda line: line[0])
    text = b"".join(text for _, text in lines).decode(errors="replace")
    if written > abi.OUTPUT_BYTES:
        text += f"[The rest is lost: one launch may print {abi.OUTPUT_BYTES >> 20} MB.]\n"
    return text


def _one_call(text: bytes) -> bytes:
    if len(text) <= abi.PRINTF_BYTES:
        return text
    note = f"[The rest is lost: one printf may print {abi.PRINTF_BYTES >> 10} KB.]\n"
    return text[: abi.PRINTF_BYTES] + note.encode()
