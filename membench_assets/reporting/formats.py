"""The leaderboard as tables for people, and as CSV or JSON for programs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from membench_assets.reporting.measures import LOWER_IS_BETTER
from membench_assets.reporting.rows import COMBINED, OVERALL, Row
from membench_assets.reporting.text import Table, render, to_csv

Format = Literal["table", "md", "csv", "json"]

FEW_CASES = 5
EVIDENCE = {"evidence_all": "evidence", "source_all": "sources"}  # the main retrieval metrics, and their headers

_CI = " [95% CI]"
_SPLITS = {"tuning": "tuning split", "heldout": "held-out split", "all": "all cases", COMBINED: "tuning + held-out"}


def format_rows(rows: Sequence[Row], form: Format = "table", *, detail: bool = False) -> str:
    """CSV and JSON hold every row. Tables hold the headline, and with `detail` the slices and other metrics."""
    if form == "json":
        return msgspec.json.format(msgspec.json.encode(rows)).decode()
    if form == "csv":
        return to_csv(Row.__struct_fields__, map(msgspec.structs.astuple, rows))
    tables = [table for board in boards(rows) for table in (board.headline(), *(board.details() if detail else ()))]
    return render(tables, form) or "There are no results yet."


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    if unit == "seconds":
        return f"{value:,.1f} s" if value >= 1 else f"{1000 * value:.{0 if value >= 0.01 else 1}f} ms"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{float(f'{value:.3g}'):.7f}".rstrip("0").rstrip(".")
    return f"${number}" if unit == "usd" else number


def brief(row: Row) -> str:
    """A figure without its interval. A score with gaps is its bounds, never a bare mean."""
    if row.unit != "score":
        return amount(row.value, row.unit)
    if row.complete:
        return percent(row.value)
    return f"{percent(row.bound_low)}-{percent(row.bound_high)} ({row.n_scored:,} of {row.n:,})"


def with_interval(row: Row) -> str:
    if row.unit == "score":
        return f"{brief(row)} [{percent(row.ci_low)}, {percent(row.ci_high)}]" if row.complete else brief(row)
    if row.ci_low == row.ci_high:
        return brief(row)
    return f"{brief(row)} [{amount(row.ci_low, row.unit)}, {amount(row.ci_high, row.unit)}]"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def split_title(benchmark: str, split: str) -> str:
    return f"{benchmark}, {_SPLITS[split]}"


@dataclass(frozen=True)
class Measure:
    """What a column shows. Figures under another judge or protocol are another measure, so they never share one."""

    metric: str
    judge: str | None = None
    protocol: str | None = None
    protocol_hash: str | None = None

    @classmethod
    def of(cls, row: Row) -> "Measure":
        return cls(row.metric, row.judge, row.protocol, row.protocol_hash)

    @property
    def name(self) -> str:
        return self.metric if self.judge in (None, "metrics") else f"{self.metric} by {self.judge}"


Line = tuple[str, str | None]  # a system's label, and a reader


class Board:
    """The rows of one split of one benchmark, with a line for each system and reader."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.title = split_title(rows[0].benchmark, rows[0].split)
        self._index = {(row.label, row.reader, Measure.of(row), row.question_type): row for row in rows}
        mains = dict.fromkeys(Measure.of(row) for row in rows if row.main)
        self.scores = sorted(mains, key=lambda one: (one.metric in LOWER_IS_BETTER, one.judge == "metrics"))
        metrics = {row.metric for row in rows}
        self.evidence = [Measure(metric) for metric in EVIDENCE if metric in metrics]
        self.lines = self._ranked_lines()

    def find(self, line: Line, measure: Measure, part: str = OVERALL) -> Row | None:
        """A reader's figure, or else its system's."""
        return self._index.get((*line, measure, part)) or self._index.get((line[0], None, measure, part))

    def parts(self, *groups: str) -> list[str]:
        return list(dict.fromkeys(row.question_type for row in self.rows if row.group in groups))

    def headline(self) -> Table:
        columns = [self._column(one.name + _CI, one, with_interval) for one in self.scores]
        for one in self.evidence:
            name = EVIDENCE[one.metric]
            columns += [self._column(name, one, brief) if self.scores else self._column(name + _CI, one, with_interval)]
        for part in self.parts("apart", "subset"):
            columns += [self._column(part, one, brief, part) for one in (self.scores or self.evidence)[:1]]
        columns += [
            self._cells("tokens\nper q", self._tokens),
            self._cells("cost\nper 1k q", self._cost),
            self._cells("ingest\nper case", self._ingest),
            self._cells("recall\nmedian", lambda line: self._brief(line, "recall_latency_median")),
        ]
        looks = self.rows[0].looks
        title = f"{self.title}: {plural(max(row.cases for row in self.rows), 'case')}"
        title += f", seen by {plural(looks, 'configuration')}" if looks else ""
        return self._table(title, columns, list(self._notes()))

    def details(self) -> Iterator[Table]:
        for measure in (*self.scores, *self.evidence):
            for title, groups in ("question type", ("type", "apart", "subset")), ("evidence distance", ("distance",)):
                columns = [self._column(part, measure, with_interval, part) for part in self.parts(*groups)]
                if any(columns):
                    yield self._table(f"{self.title}: {measure.name} by {title}", columns)
        yield self.other_metrics()

    def other_metrics(self) -> Table:
        shown = {*self.scores, *self.evidence}
        others = [one for one in dict.fromkeys(map(Measure.of, self.rows)) if one not in shown]
        return self._table(f"{self.title}: other metrics", [self._column(m.name, m, with_interval) for m in others])

    def _ranked_lines(self) -> list[Line]:
        """Best first. A score with gaps stands at its lower bound, and ceilings stand last."""
        ceilings = {row.label for row in self.rows if row.ceiling}
        read = {row.label for row in self.rows if row.reader}
        lines = dict.fromkeys((row.label, row.reader) for row in self.rows if row.reader or row.label not in read)
        measures = [one for one in (*self.scores, *self.evidence) if one.metric not in LOWER_IS_BETTER]

        def standing(line: Line) -> list[float]:
            rows = [self.find(line, measure) for measure in measures]
            return [line[0] in ceilings, *(-((r.value if r.complete else r.bound_low) or 0) if r else 1 for r in rows)]

        return sorted(lines, key=standing)

    def _column(self, name: str, measure: Measure, show: Callable[[Row], str], part: str = OVERALL) -> list[str]:
        """A header and its cells. The header carries n where the lines agree on it, and else each cell does."""
        rows = [self.find(line, measure, part) for line in self.lines]
        sizes = {row.n for row in rows if row}
        if len(sizes) > 1:
            return [name, *(f"{show(row)} (n={row.n:,})" if row else "-" for row in rows)]
        return [f"{name}\nn={sizes.pop():,}", *(show(row) if row else "-" for row in rows)] if sizes else []

    def _cells(self, name: str, show: Callable[[Line], str | None]) -> list[str]:
        cells = [show(line) for line in self.lines]
        return [name, *(cell or "-" for cell in cells)] if any(cells) else []

    def _brief(self, line: Line, metric: str) -> str | None:
        row = self.find(line, Measure(metric))
        return brief(row) if row else None

    def _tokens(self, line: Line) -> str | None:
        row = self.find(line, Measure("prompt_tokens")) or self.find(line, Measure("context_tokens"))
        return f"{row.value:,.0f}" if row else None

    def _cost(self, line: Line) -> str | None:
        row = self.find(line, Measure("cost"))
        if row and row.value is not None:
            return f"${1000 * row.value:,.2f}"
        return "unknown" if self.find(line, Measure("latency_median")) else None

    def _ingest(self, line: Line) -> str | None:
        seconds, calls = self._brief(line, "ingest_seconds"), self._brief(line, "ingest_calls")
        if calls in (None, "0"):
            return seconds
        return f"{seconds}, {calls} calls, {self._brief(line, 'ingest_cost') or 'cost unknown'}"

    def _table(self, title: str, columns: Iterable[list[str]], notes: Sequence[str] = ()) -> Table:
        keys = [["system", *(label for label, _ in self.lines)]]
        if any(reader for _, reader in self.lines):
            keys.append(["reader", *(reader or "-" for _, reader in self.lines)])
        header, *rows = zip(*keys, *filter(None, columns), strict=True)
        return Table(title, header, rows, len(keys), notes)

    def _notes(self) -> Iterator[str]:
        yield from self.rows[0].notes
        judges = dict.fromkeys((Measure.of(r), r.judge_model) for r in self.rows if r.main and r.judge != "metrics")
        for measure, model in judges:
            protocol = f"protocol {measure.protocol} ({(measure.protocol_hash or '')[:8]})"
            lower = "; lower is better" if measure.metric in LOWER_IS_BETTER else ""
            yield f"{measure.name}: {model + ', ' if model else ''}{protocol}{lower}."
        for row in self.rows:
            if row.gaps and row.group == "overall" and (row.main or row.metric in EVIDENCE):
                who = " / ".join(filter(None, (row.label, row.reader, row.judge)))
                yield f"Incomplete: {who} has {row.gaps}. Its range counts these as wrong, then as right."
        whole = [r.label for r in self.rows if r.metric == "whole_history" and r.group == "overall" and r.value]
        if whole:
            yield f"Evidence recall is trivial where the whole history came back: {', '.join(whole)}."
        cases = max(row.cases for row in self.rows)
        if cases == 1:
            yield "With one case, intervals describe its questions only, not other histories."
        elif cases < FEW_CASES:
            yield f"Intervals are wide because they resample cases, and there are only {cases}."


def boards(rows: Iterable[Row]) -> list[Board]:
    by_split: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        by_split[row.benchmark, row.split].append(row)
    return [Board(part) for part in by_split.values()]
