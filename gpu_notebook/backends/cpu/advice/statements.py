"""Before which lines of a source a statement can be put."""

from __future__ import annotations

import re

_NOT_CODE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""
    r"|^[ \t]*#(?!\s*pragma\s+unroll)(?:.*\\\n)*.*",
    re.MULTILINE,
)
_PRAGMA = re.compile(r"#.*")
_GOES_ON = re.compile(r"[{}]|(else|case|default)\b")
_DEFINES_FUNCTION = re.compile(r"\b__(device|global)__\b|[=(,]\s*\[[^\]]*\]\s*[({]")
_OPENS_BLOCK = re.compile(r"([);{}:]|\b(else|do|const|noexcept|mutable))\s*$")
_LEAVES = re.compile(r"\b(return|continue|break)\b")
_LOOP = re.compile(r"(for|while|do)\b")


class Statements:
    def __init__(self, text: str) -> None:
        code = _NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), text)
        self.has_continue = bool(re.search(r"\bcontinue\b", code))
        self._starts: dict[int, int] = {}
        self._texts: dict[int, str] = {}
        self._in_blocks: set[int] = set()
        brackets: list[bool] = []  # Those that are open: whether each holds statements.
        start, before = 0, ";"
        for number, line in enumerate(code.split("\n"), 1):
            if not (line := line.strip()):
                continue
            if before[-1] in ";{}" and (not brackets or brackets[-1]):
                start = number
                self._in_blocks.update([start] if brackets else [])
            self._starts[number] = start
            line = _PRAGMA.sub("#", line)
            self._texts[start] = f"{self._texts.get(start, '')} {line}".lstrip(" #")
            for found in re.finditer(r"[(){}]", line):
                if found[0] in "({":
                    lead = line[: found.start()].strip() or before
                    brackets.append(found[0] == "{" and bool(_OPENS_BLOCK.search(lead)))
                elif brackets:
                    brackets.pop()
            before = line

    def start(self, line: int) -> int:
        """The first line of its statement. The body of an `if` without braces is a part of that."""
        return self._starts.get(line, line)

    def is_loop(self, start: int) -> bool:
        return bool(_LOOP.match(self._texts.get(start, "")))

    def leaves(self, line: int | None) -> bool:
        """Whether its statement is like `if (i >= n) continue;`."""
        return bool(_LEAVES.search(self._texts.get(self.start(line or 0), "")))

    def has_room_before(self, start: int) -> bool:
        text = self._texts.get(start, "")
        return start in self._in_blocks and not (
            _GOES_ON.match(text) or _DEFINES_FUNCTION.search(text)
        )
