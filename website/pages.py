"""Makes pages that are written for GitHub work in the site too.

A link is written relative to its file, and may leave `docs/`. The site has no address of a
repository to point to, so it takes in each file that is linked: Markdown as a page, a notebook or a
picture as it is, and source code or a folder as a page that shows it.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

TOP_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
}
COPIED_SUFFIXES = (".ipynb", ".gif", ".png", ".svg", ".safetensors", ".pickle")
LEXERS = {".cu": "cuda", ".h": "cpp", ".cl": "c", ".yml": "yaml", "": "text"}  # Else the suffix.
LISTING_SETTINGS = "---\nsearch: {exclude: true}\nhide: [toc]\n---\n"

CODE = r"(?P<ticks>`+)(?s:.*?)(?P=ticks)"
# Code is matched too, so that what looks like a link inside it is left alone.
CODE_OR_LINK = re.compile(CODE + r"|(?<=\]\()(?P<target>[^\s)#:]+)(?=[)#])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Site(files, config)
    pages = {f"docs/{page.src_uri}": page for page in files.documentation_pages()}
    for path, uri in TOP_PAGES.items():
        pages[path] = File.generated(config, uri, abs_src_path=str(site.root / path))
        files.append(pages[path])
    for path, page in pages.items():
        page.content_string = unescape_pipes(site.relink(page, path))
    return files


def unescape_pipes(markdown: str) -> str:
    r"""In a table's code, GitHub needs `\|` for a pipe, and MkDocs would show the backslash."""

    def in_row(row: re.Match[str]) -> str:
        return re.sub(CODE, lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"(?m)^\|.*", in_row, markdown)


class Site:
    """Paths are relative to the repository, and URIs to the site."""

    def __init__(self, files: Files, config: MkDocsConfig) -> None:
        self.files, self.config = files, config
        self.root = Path(config.docs_dir).parent

    def relink(self, page: File, path: str) -> str:
        """The page's text, with links to where their targets are in the site."""

        def replace(match: re.Match[str]) -> str:
            if not match["target"]:
                return match[0]
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), match["target"]))
            return posixpath.relpath(self.uri_of(target), posixpath.dirname(page.src_uri) or ".")

        return CODE_OR_LINK.sub(replace, page.content_string)

    def uri_of(self, path: str) -> str:
        """Adds the file if the site lacks it. MkDocs then reports a link to one that is missing."""
        if path.startswith("docs/"):
            return path.removeprefix("docs/")
        if path in TOP_PAGES:
            return TOP_PAGES[path]
        # MkDocs and most servers hide names that start with a dot, such as `.ci`.
        uri = "repository/" + re.sub(r"(^|/)\.", r"\1dot-", path)
        is_copied = path.endswith(COPIED_SUFFIXES)
        if not is_copied:
            uri += ".md"
        source = self.root / path
        if source.exists() and not self.files.get_file_from_path(uri):
            content = source.read_bytes() if is_copied else listing(source, path)
            unlisted = InclusionLevel.NOT_IN_NAV
            self.files.append(File.generated(self.config, uri, content=content, inclusion=unlisted))
        return uri


def listing(source: Path, title: str) -> str:
    """A page that shows a source file, or the names in a folder."""
    if source.is_dir():
        names = sorted(child.name for child in source.iterdir() if child.name != "__pycache__")
        text = "\n".join(names)
    else:
        text = source.read_text(encoding="utf-8").rstrip()
    lexer = LEXERS.get(source.suffix, source.suffix.removeprefix("."))
    fence = "~" * 10  # Longer than any that the file has.
    return f"{LISTING_SETTINGS}# `{title}`\n\n{fence}{lexer}\n{text}\n{fence}\n"
