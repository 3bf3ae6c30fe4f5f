"""The report, as one page that works offline or as Markdown, JSON or CSV."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from importlib.resources import files
from operator import attrgetter
from pathlib import Path

import jinja2
import msgspec
import platformdirs
from markupsafe import Markup

from membench_assets.reporting.charts import Chart, save_chart, to_spec
from membench_assets.reporting.page.browser import browse
from membench_assets.reporting.page.chapters import chapters
from membench_assets.reporting.results import Results
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.sections import Chapter, Section
from membench_assets.reporting.tables.outcomes import GradeRecord, Outcomes
from membench_assets.reporting.tables.published import PublishedScore
from membench_assets.reporting.text import Table, escape_markdown, to_csv, to_json, to_markdown
from membench_assets.store.files import write_text

JSON_VERSION = 1

_METHOD = (
    "Scores are percentages. Intervals are 95%, and resample whole cases, because questions about one history are not "
    "independent. A question that has no score is never counted as wrong: its system shows a range. A ceiling is built "
    "from the gold and is not ranked."
)


@dataclass(frozen=True)
class Report:
    title: str
    results: Results
    rows: Sequence[LeaderboardRow]
    published: Sequence[PublishedScore] = ()
    audit: Sequence[Section] = ()

    @cached_property
    def chapters(self) -> list[Chapter]:
        made = chapters(self.results, self.rows, self.published)
        if self.results.missing:
            section = Section("Left out of every table", tables=[Table("", [], [], notes=self.results.missing)])
            made.insert(0, Chapter("missing", "Missing results", [section]))
        return [*made, Chapter("hygiene", "Hygiene", self.audit)] if self.audit else made

    def html(self) -> str:
        readable = [one for one in self.results.splits if one.readable]
        scripts = [_vega(), _resource("charts.js"), _resource("browser.js")]
        digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
        page = jinja2.Environment(
            autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
        )
        page.filters |= {"json": _script_json, "spec": to_spec}
        return page.from_string(_resource("report.html")).render(
            title=self.title,
            method=_METHOD,
            chapters=self.chapters,
            browsed=browse(readable),
            hidden=sum(len(one.gold) for one in self.results.splits) - sum(len(one.gold) for one in readable),
            heldout=any(one.split == "heldout" for one in readable),
            style=Markup(_resource("report.css")),
            scripts=[Markup(script) for script in scripts],
            allowed=" ".join(f"'sha256-{digest}'" for digest in digests),
            version=version("membench"),
        )

    def markdown(self) -> str:
        parts = [f"# {escape_markdown(self.title)}", _METHOD]
        for chapter in self.chapters:
            parts.append(f"## {escape_markdown(chapter.title)}")
            for section in chapter.sections:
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


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _script_json(value: object) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(msgspec.json.encode(value).replace(b"<", b"\\u003c").decode())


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
