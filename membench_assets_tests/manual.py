"""The pages of the manual, for the tests that run their examples."""

import re

from membench_assets_tests.projects import ROOT

DOCS = ROOT / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def fenced(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def blocks(name, language):
    return fenced(page(name), language)
