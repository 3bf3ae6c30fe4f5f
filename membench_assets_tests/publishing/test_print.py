"""What comes out of real LaTeX, and out of Chromium's printer."""

import shutil
import string
import subprocess

import pytest

from membench_assets.reporting.latex import escape_latex
from membench_assets.reporting.methods import methods
from membench_assets.reporting.paper import latex_tables
from membench_assets_tests.reporting.browsing import browsing
from membench_assets_tests.reporting.made_up import entry, golds, grading, report, split

pytestmark = pytest.mark.publishing

GOLD = [one for n in range(9) for one in golds(4, f"k{n}-", question_type=f"kind_of_question_{n}")]


def run(program, *arguments, cwd):
    if not shutil.which(program):
        pytest.skip("needs pdflatex and pdftotext: install texlive-latex-base and poppler-utils")
    done = subprocess.run([program, *arguments], cwd=cwd, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def system(name, shift):
    scores = [(shift + number) % 3 > 0 for number in range(len(GOLD))]
    return entry(name, GOLD, scores, tokens=100 + shift, judges=[grading(GOLD, scores, "strong", "accuracy")])


def test_latex_compiles_with_no_package_fits_the_page_and_keeps_text_as_text(tmp_path):
    names = [r"\input{secret}", "[9cm] 50% & $x$", "*a--b <c> #1", "hybrid-1000 (round 1)"]
    made = report(
        split(GOLD, [system(name, n) for n, name in enumerate(names)], notes=[string.punctuation, "é ± `a_b`"])
    )
    body = [latex_tables(made.results.splits, made.rows, detail=True), *map(escape_latex, methods(made.results.splits))]
    (tmp_path / "paper.tex").write_text(
        "\n\n".join([r"\documentclass{article}\begin{document}", *body, r"\end{document}"])
    )
    log = run("pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex", cwd=tmp_path)
    text = " ".join(run("pdftotext", "-layout", "paper.pdf", "-", cwd=tmp_path).split())
    assert [name for name in names if name not in text] == []
    assert [line for line in log.splitlines() if "Overfull" in line or "too large" in line] == []


def test_a_printed_report_has_every_column_and_legend(chromium, tmp_path):
    names = [f"system{number}x" for number in range(16)]
    made = report(split(GOLD, [system(name, number) for number, name in enumerate(names)]))
    (tmp_path / "report.html").write_text(made.html(), encoding="utf-8")
    with browsing(chromium) as visit:
        page = visit(tmp_path / "report.html")
        shown = " ".join(page.locator("td, th, figure text").all_text_contents())
        page.pdf(path=tmp_path / "report.pdf", format="A4", margin=dict.fromkeys(("left", "right"), "1cm"))
    printed = run("pdftotext", "-raw", "report.pdf", "-", cwd=tmp_path)
    for words in (*names, "kind_of_question_8", "66.7"):
        assert printed.count(words) >= shown.count(words) > 0, words
