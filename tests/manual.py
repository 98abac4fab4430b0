"""Reading the README and the pages of the manual, and building their site."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOP_PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
PAGES = {path.stem: path for path in [*TOP_PAGES, *sorted(ROOT.glob("docs/*.md"))]}
CELLS = ("python", "cuda", "js")


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    """The language and the content of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def examples(page, languages=CELLS):
    return [content for language, content in blocks(page) if language in languages]


def build_site(root, folder):
    pytest.importorskip("material", reason="install the `docs` extra")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)
