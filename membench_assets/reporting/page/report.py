"""The report, as one page that works offline or as Markdown, LaTeX, JSON or CSV."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path

import msgspec
import platformdirs

from membench_assets.reporting.charts import Chart, save_chart
from membench_assets.reporting.methods import methods
from membench_assets.reporting.page.browser import Errors, browse, no_errors
from membench_assets.reporting.page.chapters import chapters
from membench_assets.reporting.page.rendering import render_page, resource
from membench_assets.reporting.paper import latex_tables
from membench_assets.reporting.results import Results
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.sections import Chapter, Section
from membench_assets.reporting.tables.board import boards
from membench_assets.reporting.tables.outcomes import GradeRecord, Outcomes
from membench_assets.reporting.tables.published import PublishedScore
from membench_assets.reporting.text import Table, escape_markdown, to_csv, to_json, to_markdown
from membench_assets.store.files import write_bytes, write_text

JSON_VERSION = 1

_METHOD = (
    "Scores are percentages. Intervals are 95%, and resample whole cases, because questions about one history are not "
    "independent. A question that has no score is never counted as wrong: its system shows a range. A ceiling is built "
    "from the gold and is not ranked."
)
_OLD = (
    b'<p class="warning" role="alert" id="old">This page is old: the results have changed since it was written. '
    b"Run the <code>membench report</code> command that wrote it again.</p>"
)


@dataclass(frozen=True)
class Report:
    title: str
    results: Results
    rows: Sequence[LeaderboardRow]
    published: Sequence[PublishedScore] = ()
    audit: Sequence[Section] = ()
    errors: Errors = no_errors
    stamp: str = ""  # identifies the results, so that a page can be marked as old

    @cached_property
    def chapters(self) -> list[Chapter]:
        made = chapters(self.results, self.rows, self.published)
        if self.results.missing:
            section = Section("Left out of every table", tables=[Table("", [], [], notes=self.results.missing)])
            made.insert(1, Chapter("missing", "Missing results", [section]))
        if self.rows:
            made.append(Chapter("methods", "Methods", [Section("", paragraphs=methods(self.results.splits))]))
        return [*made, Chapter("hygiene", "Audit", self.audit)] if self.audit else made

    def html(self) -> str:
        readable = [one for one in self.results.splits if one.readable]
        return render_page(
            "report.html",
            [_vega(), resource("question.js") + resource("browser.js"), resource("charts.js")],
            title=self.title,
            method=_METHOD,
            chapters=self.chapters,
            browsed=browse(readable, boards(self.rows), self.errors),
            hidden=sum(len(one.gold) for one in self.results.splits) - sum(len(one.gold) for one in readable),
            heldout=any(one.split == "heldout" for one in readable),
            stamp=self.stamp,
        )

    def latex(self) -> str:
        return latex_tables(self.results.splits, self.rows)

    def markdown(self) -> str:
        parts = [f"# {escape_markdown(self.title)}", _METHOD]
        for chapter in self.chapters:
            parts.append(f"## {escape_markdown(chapter.title)}")
            for section in chapter.sections:
                parts += map(escape_markdown, section.paragraphs)
                if tables := [*section.tables, *section.details]:
                    parts += [f"### {escape_markdown(section.title)}", escape_markdown(section.text)]
                    parts += [to_markdown(table, level=4) for table in tables]
        return "\n\n".join(filter(None, parts))

    def json(self) -> str:
        outcomes = Outcomes(self.results.splits)
        document = {
            "version": JSON_VERSION,
            "leaderboard": self.rows,
            "missing": self.results.missing,
            "published": [one for one in self.published if any(map(one.is_on, {row.benchmark for row in self.rows}))],
            "questions": list(outcomes.questions()),
            "answers": list(outcomes.answers()),
            "grades": list(outcomes.grades()),
        }
        return to_json(document)

    def csv(self) -> str:
        """A row for each grade, with its question, gold and answer."""
        outcomes = Outcomes(self.results.splits)
        questions = {(one.benchmark, one.split, one.question_id): one for one in outcomes.questions()}
        whose = attrgetter("benchmark", "split", "question_id", "system", "round", "attempt", "reader")
        answers = {whose(answer): answer for answer in outcomes.answers()}

        def cells(grade: GradeRecord) -> tuple[object, ...]:
            question = questions[grade.benchmark, grade.split, grade.question_id]
            hypothesis = answers[whose(grade)].hypothesis
            return *msgspec.structs.astuple(grade), question.question_type, question.question, question.gold, hypothesis

        header = [*GradeRecord.__struct_fields__, "question_type", "question", "gold", "hypothesis"]
        return to_csv(header, map(cells, outcomes.grades()))

    def charts(self) -> Iterator[tuple[str, Chart]]:
        for chapter in self.chapters:
            for section in chapter.sections:
                yield from ((f"{chapter.name}-{name}", chart) for name, chart in section.charts.items())

    def save_charts(self, folder: Path, suffix: str) -> list[Path]:
        paths = {folder / f"{name}.{suffix}": chart for name, chart in self.charts()}
        for path, chart in paths.items():
            save_chart(chart, path)
        return list(paths)


def mark_if_old(path: Path, stamp: str) -> None:
    """Say so at the top of a page that shows other results than those with this stamp."""
    if not path.is_file():
        return
    head, main, rest = path.read_bytes().partition(b"<main>")
    if f'content="{stamp}"'.encode() not in head and main and not rest.startswith(_OLD):
        write_bytes(path, head.replace(b"<title>", b"<title>Old: ", 1) + main + _OLD + rest)


def _vega() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. Bundling them takes seconds, so every project shares the result."""
    kept = platformdirs.user_cache_path("membench") / f"vega-{version('vl-convert-python')}.js"
    if kept.is_file():
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default
    with suppress(OSError):  # a home that cannot be written costs only the time
        write_text(kept, script)
    return script
