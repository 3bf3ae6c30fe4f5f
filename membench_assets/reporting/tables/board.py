"""The leaderboard's rows laid out as tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from membench_assets.batching import grouped
from membench_assets.grading.leaks import LEAK_BY_TEXT, LEAKS
from membench_assets.grading.ordering import orders_events
from membench_assets.reporting.evidence import READ
from membench_assets.reporting.formats import (
    ESTIMATED_PRICE,
    FEW_CASES,
    Format,
    brief,
    plural,
    serialised,
    split_title,
    with_interval,
)
from membench_assets.reporting.marks import marked_title
from membench_assets.reporting.results import BEAM_OFFICIAL, EARLIER_RULES, LOWER_IS_BETTER, Grading
from membench_assets.reporting.rows import BLIND, OVERALL, LeaderboardRow
from membench_assets.reporting.tables.blind import blind_tables
from membench_assets.reporting.text import Table, render

EVIDENCE = {"evidence_all": "evidence", "source_all": "sources"}  # the main retrieval metrics, and their headers

_HEADERS = EVIDENCE | {READ[metric]: f"{header} read" for metric, header in EVIDENCE.items()}
_TITLES = {
    "evidence_all": "All evidence recalled",
    "source_all": "All evidence among sources",
    "evidence_read": "All evidence in the reader's prompt",
    "source_read": "All evidence among the sources of the reader's prompt",
}


def format_rows(rows: Sequence[LeaderboardRow], form: Format = "table", *, detail: bool = False) -> str:
    """CSV and JSON hold every row. Tables hold the headline, and with `detail` the slices and other metrics."""
    if form in ("json", "csv"):
        return serialised(rows, LeaderboardRow, form)
    tables = [table for board in boards(rows) for table in (*board.headlines(), *(board.details() if detail else ()))]
    return render(tables, form) or "There are no results yet."


@dataclass(frozen=True)
class Measure:
    """What a column shows. Figures under another judge or protocol are another measure, so they never share one."""

    metric: str
    judge: str | None = None
    protocol: str | None = None
    protocol_hash: str | None = None
    qualifier: str = field(default="", compare=False)  # tells it from another measure of the same name

    @classmethod
    def of(cls, row: LeaderboardRow | Grading) -> "Measure":
        return cls(row.metric, row.judge, row.protocol, row.protocol_hash)

    @property
    def came_with_import(self) -> bool:
        return (self.protocol or "").startswith("published by ")

    @property
    def depends_on_reader(self) -> bool:
        return bool(self.judge) or self.metric in READ.values()

    @property
    def name(self) -> str:
        return self.metric if self.judge in (None, "metrics") else f"{self.metric} by {self.judge}{self.qualifier}"

    @property
    def title(self) -> str:
        metric = _TITLES.get(self.metric) or self.metric.replace("_", " ").capitalize()
        return metric if self.name == self.metric else f"{metric} ({self.judge}{self.qualifier})"


def _qualified(measures: Collection[Measure]) -> list[Measure]:
    names = Counter(one.name for one in measures)
    protocols = Counter((one.name, one.protocol) for one in measures)

    def qualifier(one: Measure) -> str:
        return f" ({one.protocol if protocols[one.name, one.protocol] == 1 else (one.protocol_hash or '')[:8]})"

    return [replace(one, qualifier=qualifier(one)) if names[one.name] > 1 else one for one in measures]


Line = tuple[str, str | None]  # a system's label, and a reader


class Board:
    """The rows of one split of one benchmark, with a line for each system and reader."""

    def __init__(self, rows: Sequence[LeaderboardRow]) -> None:
        self.blind = [row for row in rows if row.system == BLIND]
        self.rows = rows = [row for row in rows if row.system != BLIND]
        self.title = marked_title(split_title(rows[0].benchmark, rows[0].split), rows[0].notes)
        self._index = {(row.label, row.reader, Measure.of(row), row.question_type): row for row in rows}
        mains = Counter(Measure.of(row) for row in rows if row.main and row.group == "overall")
        measures = _qualified(mains)
        self.brought = [one for one in measures if one.came_with_import]
        self.scores = [one for one in measures if not one.came_with_import]
        # Lines are ranked by the score that most of them have.
        self.scores.sort(key=lambda one: (one.metric in LOWER_IS_BETTER, -mains[one], one.judge == "metrics"))
        self.scores.sort(key=lambda one: (one.judge or "").endswith(EARLIER_RULES))
        self.official = _qualified(dict.fromkeys(Measure.of(row) for row in rows if row.metric == BEAM_OFFICIAL))
        metrics = {row.metric for row in rows}
        self.evidence = [Measure(metric) for metric in EVIDENCE if metric in metrics]
        self._losses = list(self._window_losses())
        self.evidence += dict.fromkeys(Measure(row.metric) for row in self._losses)
        self.leaks = [Measure(metric) for metric in LEAKS if metric in metrics]
        self.lines = self._ranked_lines()
        self.readers = list(dict.fromkeys(reader for _, reader in self.lines if reader))

    def find(self, line: Line, measure: Measure, part: str = OVERALL) -> LeaderboardRow | None:
        """A reader's figure, or else its system's."""
        return self._index.get((*line, measure, part)) or self._index.get((line[0], None, measure, part))

    def name(self, line: Line) -> str:
        """A line's label in a chart. It leaves out a reader that all lines share."""
        return " / ".join(filter(None, line)) if len(self.readers) > 1 else line[0]

    def parts(self, *groups: str) -> list[str]:
        return list(dict.fromkeys(row.question_type for row in self.rows if row.group in groups))

    def headlines(self) -> list[Table]:
        """The main tables. An import's own grades have their own protocol, so they get a table of their own."""
        found = (row for line in self.lines for one in self.brought if (row := self.find(line, one)))
        rows = [
            [row.system, row.judge or "", row.judge_model or "not known", row.metric, with_interval(row), f"{row.n:,}"]
            for row in sorted(found, key=lambda row: row.system)
        ]
        title = f"{self.title}: grades that came with the imports; not like for like, and not ranked"
        brought = Table(title, ["import", "judge", "model", "metric", "score", "n"], rows, keys=4)
        ranked = self._headline()
        blind = blind_tables(f"{self.title}: blind baselines", self.blind, "overall", "apart")
        if len(ranked.header) == ranked.keys and rows:
            return [replace(brought, notes=ranked.notes), *blind]
        return [ranked, *blind, brought] if rows else [ranked, *blind]

    def _headline(self) -> Table:
        columns = [self._column(one.name, one, with_interval) for one in (*self.scores, *self.official)]
        columns += [
            self._column(_HEADERS[one.metric], one, brief if self.scores else with_interval) for one in self.evidence
        ]
        columns += [self._column(one.metric.replace("_", " "), one, brief) for one in self.leaks]
        scored = {row.question_type for row in self.rows if row.n_scored}
        for part in filter(scored.__contains__, self.parts("apart", "subset")):
            columns += [self._column(part, one, brief, part) for one in (self.scores or self.evidence)[:1]]
        cases = max(row.cases for row in self.rows)
        shared = any(row.metric == "ingest_calls" and row.n < cases for row in self.rows)
        columns += [
            self._cells("tokens\nper q", self._tokens),
            self._cells("cost\nper 1k q", self._cost),
            self._cells("ingest\nper history" if shared else "ingest\nper case", self._ingest),
            self._cells("recall\nmedian", lambda line: self._brief(line, "recall_latency_median")),
        ]
        looks = self.rows[0].looks
        title = f"{self.title}: {plural(cases, 'case')}"
        title += f", seen by {plural(looks, 'configuration')}" if looks else ""
        title += "; 95% intervals"
        return self._table(title, columns, list(self._notes()))

    def details(self) -> Iterator[Table]:
        yield from self.by_slice("question type", "type", "apart", "subset")
        yield from self.by_slice("evidence distance", "distance")
        yield self.other_metrics()

    def by_slice(self, title: str, *groups: str) -> Iterator[Table]:
        for measure in (*self.scores, *self.official, *self.evidence, *self.leaks, *self.brought):
            columns = [self._column(part, measure, with_interval, part) for part in self.parts(*groups)]
            if any(columns):
                table = self._table(f"{self.title}: {measure.name} by {title}", columns)
                yield replace(table, rows=[row for row in table.rows if set(row[table.keys :]) != {"-"}])
        yield from blind_tables(f"{self.title}: blind baselines by {title}", self.blind, *groups)

    def other_metrics(self) -> Table:
        """A row for each metric, since there are more of them than there are lines."""
        shown = {*self.scores, *self.official, *self.evidence, *self.leaks, *self.brought}
        others = [one for one in _qualified(dict.fromkeys(map(Measure.of, self.rows))) if one not in shown]
        columns = filter(None, (self._column(one.name, one, with_interval) for one in others))
        rows = [[*name.partition("\nn=")[::2], *cells] for name, *cells in columns]
        return Table(f"{self.title}: other metrics", ["metric", "n", *map(self.name, self.lines)], rows)

    def _window_losses(self) -> Iterator[LeaderboardRow]:
        """The rows of readers that were given less of the evidence than their system recalled."""
        recalled = {read: Measure(metric) for metric, read in READ.items()}
        for row in self.rows:
            if row.metric in recalled and row.group in ("overall", "apart"):
                whole = self.find((row.label, None), recalled[row.metric], row.question_type)
                if whole and (row.value, row.n_scored) != (whole.value, whole.n_scored):
                    yield row

    def _ranked_lines(self) -> list[Line]:
        """Best first. A score with gaps stands at its lower bound, a later try below its first, and ceilings last."""
        ceilings = {row.label for row in self.rows if row.ceiling}
        read = {row.label for row in self.rows if row.reader}
        lines = dict.fromkeys((row.label, row.reader) for row in self.rows if row.reader or row.label not in read)
        measures = [one for one in (*self.scores, *self.evidence) if one.metric not in LOWER_IS_BETTER]

        def standing(line: Line) -> list[float]:
            rows = [self.find(line, measure) for measure in measures]
            return [line[0] in ceilings, *(-((r.value if r.complete else r.bound_low) or 0) if r else 1 for r in rows)]

        first = {(row.system, row.round): row.label for row in self.rows if row.attempt == 1}
        tries = {row.label: (first.get((row.system, row.round), row.label), row.attempt) for row in self.rows}
        places = {line: place for place, line in enumerate(sorted(lines, key=standing))}

        def place(line: Line) -> tuple[int, int]:
            first_label, attempt = tries[line[0]]
            return places.get((first_label, line[1]), places[line]), attempt

        return sorted(lines, key=place)

    def _column(
        self, name: str, measure: Measure, show: Callable[[LeaderboardRow], str], part: str = OVERALL
    ) -> list[str]:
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
            return f"{'~' * row.estimated_price}${1000 * row.value:,.2f}"
        return "unknown" if self.find(line, Measure("latency_median")) else None

    def _ingest(self, line: Line) -> str | None:
        seconds, calls = self._brief(line, "ingest_seconds"), self._brief(line, "ingest_calls")
        if calls in (None, "0"):
            return seconds
        return f"{seconds or 'failed'}, {calls} calls, {self._brief(line, 'ingest_cost') or 'cost unknown'}"

    def _table(self, title: str, columns: Iterable[list[str]], notes: Sequence[str] = ()) -> Table:
        keys = [["system", *(label for label, _ in self.lines)]]
        if self.readers:
            keys.append(["reader", *(reader or "-" for _, reader in self.lines)])
        header, *rows = zip(*keys, *filter(None, columns), strict=True)
        return Table(title, header, rows, len(keys), notes)

    def _notes(self) -> Iterator[str]:
        yield from self.rows[0].notes
        own = ((row.label, note) for row in self.rows for note in row.notes if note not in self.rows[0].notes)
        yield from (f"{label}: {note}" for label, note in dict.fromkeys(own))
        for system, number, why in dict.fromkeys((r.system, r.round, r.closed_by) for r in self.rows if r.closed_by):
            yield f"Round {number} of {system} is closed: {why}."
        if any(row.attempt > 1 for row in self.rows):
            yield "A round's score is its first try. Each later try is counted as a look, and is not ranked."
        judges = dict.fromkeys((Measure.of(r), r.judge_model) for r in self.rows if r.main and r.judge != "metrics")
        for measure, model in (pair for pair in judges if not pair[0].came_with_import):
            protocol = f"protocol {measure.protocol} ({(measure.protocol_hash or '')[:8]})"
            lower = "; lower is better" if measure.metric in LOWER_IS_BETTER else ""
            yield f"{measure.name}: {model + ', ' if model else ''}{protocol}{lower}."
        counts = {(row.label, row.reader): row.repeats for row in self.rows if row.repeats > 1}
        if repeated := [f"{' / '.join(filter(None, line))} {counts[line]}" for line in self.lines if line in counts]:
            yield f"± is the standard deviation between repeats, and the score is their mean: {', '.join(repeated)}."
        if self.leaks:
            yield "A leak is a recall with something forbidden, forgotten or another user's in it. Lower is better."
        if self.official:
            yield f"{BEAM_OFFICIAL}: as BEAM's authors report it, with Kendall's tau for event ordering."
        elif any(one.metric == "nugget_score" for one in self.scores) and any(map(orders_events, self.parts("type"))):
            yield f"BEAM's authors score event ordering by Kendall's tau: `kendall_tau: true` adds {BEAM_OFFICIAL}."
        gaps: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for row in self.rows:
            if row.gaps and row.group == "overall" and (row.main or row.metric in (*EVIDENCE, LEAK_BY_TEXT)):
                what = row.judge or ("leaks" if row.metric in LEAKS else "evidence")
                gaps[" / ".join(filter(None, (row.label, row.reader))), row.gaps].append(what)
        for (who, why), graders in gaps.items():
            yield f"Incomplete: {who} has {why} ({', '.join(graders)}). Its range counts them as wrong, then as right."
        if cut := dict.fromkeys(" / ".join(filter(None, (row.label, row.reader))) for row in self._losses):
            yield f"Recalled evidence did not fit the reader's window: {', '.join(cut)}. `read` shows what was left."
        if rankings := dict.fromkeys(r.system for r in self.rows if r.imported and r.metric == "context_tokens"):
            yield f"Ranked elsewhere, so the time and cost of ingest and recall are not counted: {', '.join(rankings)}."
        if any(row.estimated_price for row in self.rows):
            yield ESTIMATED_PRICE
        if any(row.warm for row in self.rows):
            yield "A warm time had the help of cached replies or vectors. It is not like for like with a cold one."
        whole = [
            row.label if row.value == 1 else f"{row.label} for {round(row.value * row.n_scored):,} of {row.n_scored:,}"
            for row in self.rows
            if row.metric == "whole_history" and row.group == "overall" and row.value
        ]
        if whole:
            yield f"Evidence recall is trivial where the whole history came back: {', '.join(whole)}."
        cases = max(row.cases for row in self.rows)
        if cases == 1:
            yield "With one case, intervals describe its questions only, not other histories."
        elif cases < FEW_CASES:
            yield f"Intervals are wide because they resample cases, and there are only {cases}."


def boards(rows: Iterable[LeaderboardRow]) -> list[Board]:
    parts = grouped(rows, lambda row: (row.benchmark, row.split)).values()
    return [Board(part) for part in parts if any(row.system != BLIND for row in part)]
