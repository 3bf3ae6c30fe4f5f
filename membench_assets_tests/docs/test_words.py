"""The manual, the help, the pages and the messages use the glossary's words, and not their rivals."""

import ast
import re

import pytest

from membench_assets_tests.manual import DOCS, page
from membench_assets_tests.projects import ROOT

PACKAGE = ROOT / "membench_assets"
RIVALS = {
    "gold": "ground truth|(reference|expected) answers?",
    "judge": "graders?",
    "held-out": "hold-?outs?|test set",
    "tuning": "(dev|development) (set|split)",
    "outdated": "stale|out of date|out-of-date",
    "asset": "artifacts?",
    "lock": "snapshots?",
    "configuration": "contenders?",
    "look": "peeks?",
    "reader": "answerers?",
    "evidence recall": "retrieval (recall|metrics?|scores?)",
    "leaderboard": "scoreboards?",
    "entry": "ledger lines?|lines? (of|in) the ledger",
}
PROMPTS = PACKAGE / "tuning/optimize/examples.py"  # only models read these, and new words would repeat paid calls


def messages(path):
    """Its strings of several words. Those of a command include its docstring, which is its help."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = set() if path.parent.name == "commands" else {one.value for one in nodes if isinstance(one, ast.Expr)}
    strings = (one.value for one in nodes if isinstance(one, ast.Constant) and one not in docstrings)
    return "\n".join(one for one in strings if isinstance(one, str) and " " in one)


@pytest.fixture(scope="module")
def texts():
    pages = [ROOT / "README.md", *DOCS.rglob("*.md"), *ROOT.glob("examples/*/README.md"), *PACKAGE.rglob("*.html")]
    found = {path: re.sub(r"`.*?`", "", path.read_text(encoding="utf-8")) for path in pages}
    sources = (path for path in PACKAGE.rglob("*.py") if path != PROMPTS)
    return found | {path: messages(path) for path in sources}


@pytest.mark.parametrize(("word", "rivals"), RIVALS.items(), ids=list(RIVALS))
def test_no_rival_is_used(texts, word, rivals):
    assert f"**{word}**" in page("glossary")
    pattern = re.compile(rf"\b({rivals})\b".replace(" ", r"\s+"), re.I)
    assert {
        str(path.relative_to(ROOT)): found[0] for path, text in texts.items() if (found := pattern.search(text))
    } == {}
