"""Sphinx's settings for the site. Its source is the whole repository, so links work there and on the site alike."""

import re
from pathlib import Path

from pygments.lexers import JsonLexer
from sphinx.application import Sphinx

project = "membench"
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["README.md", "docs/**.md", "examples/*/README.md", "judges/NOTICE.md"]
exclude_patterns = [".*", "data", "examples/*/data", "examples/*/mirror"]
smartquotes = False  # it would turn `--flag` into a dash
myst_heading_anchors = 3
pygments_style = "default"  # the theme's own gives a diff's added lines no colour
html_theme = "furo"
html_title = project
html_show_copyright = False
html_copy_source = False


def _add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """The sidebar is the README's list of pages. Sphinx warns of any page that the list lacks."""
    if page == root_doc:
        for caption, links in re.findall(r"^\| \*\*(.+?)\*\* \|(.+)$", source[0], re.M):
            entries = "\n".join(
                f"{text[0].upper()}{text[1:]} <{path}>" for text, path in re.findall(r"\[(.+?)]\((.+?)\)", links)
            )
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"
    elif not page.startswith("docs/"):
        source[0] = f"---\norphan: true\n---\n{source[0]}"


def _add_index(app: Sphinx, error: Exception | None) -> None:
    if not error:
        Path(app.outdir, "index.html").write_bytes(Path(app.outdir, f"{root_doc}.html").read_bytes())


def setup(app: Sphinx) -> None:
    app.add_lexer("jsonl", JsonLexer)
    app.connect("source-read", _add_navigation)
    app.connect("build-finished", _add_index)
