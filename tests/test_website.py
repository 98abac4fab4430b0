"""The site has the whole public API, and shows each page as GitHub does."""

import inspect
import re
import shutil
from html.parser import HTMLParser

import pytest

import gpu_notebook as gn
from tests import manual

STRUCTURE = ("h1", "h2", "h3", "h4", "li", "ul", "ol", "tr", "pre", "img", "em", "strong")


class Outline(HTMLParser):
    """The text of some HTML without its spaces, and the tags that give it its structure."""

    def __init__(self, html):
        super().__init__()
        self.words, self.tags = [], []
        self.feed(re.sub(r'<a class="headerlink".*?</a>', "", html))

    def handle_starttag(self, tag, attributes):
        if tag in STRUCTURE:
            self.tags.append(tag)

    def handle_data(self, data):
        self.words += re.findall(r"\S", data)


def article(path):
    return re.search(r"<article.*?>(.*)</article>", path.read_text("utf-8"), re.DOTALL)[1]


@pytest.mark.parametrize("page", manual.PAGES)
def test_a_page_reads_as_on_github(website, page):
    from markdown_it import MarkdownIt

    github = MarkdownIt("commonmark").enable("table").render(manual.text(page))
    expected = Outline(github)
    found = Outline(article(website / f"{'index' if page == 'README' else page}.html"))
    assert "".join(found.words) == "".join(expected.words)
    assert found.tags == expected.tags


@pytest.mark.parametrize(
    ("prefix", "module"), [("gn", gn), ("gn.nn", gn.nn), ("gn.optim", gn.optim)]
)
def test_the_reference_has_every_public_name_with_its_docstring(website, prefix, module):
    html = article(website / "api" / f"{prefix.rpartition('.')[2]}.html")
    sections = dict(re.findall(r'<h[34] id="([\w.]+)">(.*?)(?=<h\d|\Z)', html, re.DOTALL))
    for name in dir(module):
        value = getattr(module, name)
        if inspect.ismodule(value):
            continue
        shown = "".join(Outline(sections[f"{prefix}.{name}"]).words)
        assert re.sub(r"[\s`]", "", inspect.getdoc(value)) in shown, name
        for member, found in vars(value).items() if inspect.isclass(value) else ():
            if not member.startswith("_") and (
                inspect.isfunction(found) or type(found) is property
            ):
                assert f"{prefix}.{name}.{member}" in sections


def test_the_reference_has_signatures_and_the_classes_of_results(website):
    text = "".join(Outline(article(website / "api" / "gn.html")).words)
    assert "gn.debug(on:bool=True)" in text
    assert "=mse_loss," in text
    assert "Launch.time" in text
    assert "Tape.__getitem__" in text
    assert "{#" not in text
    assert "Fields:best,median." in text


def test_linked_files_of_the_repository_are_in_the_site(website):
    notebook = "notebooks/01_first_kernel.ipynb"
    assert f'href="repository/{notebook}"' in article(website / "course.html")
    assert (website / "repository" / notebook).read_bytes() == (manual.ROOT / notebook).read_bytes()
    assert "mkdocs" in article(website / "repository/dot-ci/run.html")
    assert "tape-1.safetensors" in article(website / "repository/tests/saving/fixtures.html")


def test_broken_links_and_unlisted_pages_fail_the_build(tmp_path):
    shutil.copytree(manual.ROOT / "website", tmp_path / "website")
    settings = (manual.ROOT / "mkdocs.yml").read_text("utf-8")
    (tmp_path / "mkdocs.yml").write_text(
        re.sub(r"\nnav:\n(  .*\n)+", "\nnav: [index.md]\n", settings)
    )
    (tmp_path / "docs").mkdir()
    for page in "CHANGELOG.md", "CONTRIBUTING.md", "docs/unlisted.md":
        (tmp_path / page).write_text("# A title\n")
    links = "[a](docs/no_page.md) [b](CHANGELOG.md#no-anchor) [c](no_source.py) `[d](in_code.md)`"
    (tmp_path / "README.md").write_text(links)
    done = manual.build_site(tmp_path, tmp_path / "site")
    assert done.returncode != 0
    for fault in "no_page", "no-anchor", "no_source", "unlisted":
        assert fault in done.stderr
    assert "in_code" not in done.stderr
