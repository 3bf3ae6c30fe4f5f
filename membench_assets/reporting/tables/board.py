"""The leaderboard's rows laid out as tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from membench_assets.batching import grouped
from membench_assets.reporting.evidence import READ
from membench_assets.reporting.formats import (
    Format,
    brief,
    plural,
    serialised,
    with_interval,
)
from membench_assets.reporting.rows import BLIND, OVERALL, LeaderboardRow
from membench_assets.reporting.tables.blind import blind_tables
from membench_assets.reporting.tables.notes import caveats, headline_notes
from membench_assets.reporting.tables.standings import EVIDENCE, Line, Measure, Standings, qualified
from membench_assets.reporting.text import Table, render

_HEADERS = EVIDENCE | {READ[metric]: f"{header} read" for metric, header in EVIDENCE.items()}


def format_rows(rows: Sequence[LeaderboardRow], form: Format = "table", *, detail: bool = False) -> str:
    """CSV and JSON hold every row. Tables hold the headline, and with `detail` the slices and other metrics."""
    if form in ("json", "csv"):
        return serialised(rows, LeaderboardRow, form)
    tables = [table for board in boards(rows) for table in (*board.headlines(), *(board.details() if detail else ()))]
    return render(tables, form) or "There are no results yet."


class Board(Standings):
    """The tables of one split."""

    def headlines(self, *, for_paper: bool = False) -> list[Table]:
        """The main tables. An import's own grades have their own protocol, so they get a table of their own.

        For a paper, every score has its interval, and times are left out, since they depend on the machine.
        """
        found = (row for line in self.lines for one in self.brought if (row := self.find(line, one)))
        rows = [
            [row.system, row.judge or "", row.judge_model or "not known", row.metric, with_interval(row), f"{row.n:,}"]
            for row in sorted(found, key=lambda row: row.system)
        ]
        title = f"{self.title}: grades that came with the imports; not like for like, and not ranked"
        brought = Table(title, ["import", "judge", "model", "metric", "score", "n"], rows, keys=4)
        ranked = self._headline(for_paper)
        blind = blind_tables(f"{self.title}: blind baselines", self.blind, "overall", "apart")
        if len(ranked.header) == ranked.keys and rows:
            return [replace(brought, notes=ranked.notes), *blind]
        return [ranked, *blind, brought] if rows else [ranked, *blind]

    def _headline(self, for_paper: bool) -> Table:
        lesser = with_interval if for_paper else brief
        columns = [self._column(one.name, one, with_interval) for one in (*self.scores, *self.official)]
        columns += [
            self._column(_HEADERS[one.metric], one, lesser if self.scores else with_interval) for one in self.evidence
        ]
        columns += [self._column(one.metric.replace("_", " "), one, lesser) for one in self.leaks]
        columns += [self._column(f"{part}\n{one.name}", one, lesser, part) for part, one in self.beside().items()]
        cases = max(row.cases for row in self.rows)
        shared = any(row.metric == "ingest_calls" and row.n < cases for row in self.rows)
        columns += [self._cells("tokens\nper q", self.tokens), self._cells("cost\nper 1k q", self.cost)]
        times = [
            self._cells("ingest\nper history" if shared else "ingest\nper case", self._ingest),
            self._cells("recall\nmedian", lambda line: self._brief(line, "recall_latency_median")),
        ]
        looks = self.rows[0].looks
        title = f"{self.title}: {plural(cases, 'case')}"
        title += f", seen by {plural(looks, 'configuration')}" if looks else ""
        title += "; 95% intervals"
        return self._table(
            title, columns if for_paper else columns + times, list(headline_notes(self, timed=not for_paper))
        )

    def details(self) -> Iterator[Table]:
        yield from self.by_slice("question type", "type", "apart", "subset")
        yield from self.by_slice("evidence distance", "distance")
        yield self.other_metrics()

    def by_slice(self, title: str, *groups: str) -> Iterator[Table]:
        for measure in (*self.scores, *self.official, *self.evidence, *self.leaks, *self.brought):
            columns = [self._column(part, measure, with_interval, part) for part in self.parts(*groups)]
            if any(columns):
                table = self._table(f"{self.title}: {measure.name} by {title}", columns)
                rows = table.rows_with_figures()
                yield replace(table, rows=rows, notes=list(caveats(self, [measure], self.parts(*groups))))
        yield from blind_tables(f"{self.title}: blind baselines by {title}", self.blind, *groups)

    def other_metrics(self) -> Table:
        """A row for each metric, since there are more of them than there are lines."""
        shown = {*self.scores, *self.official, *self.evidence, *self.leaks, *self.brought}
        others = [one for one in qualified(dict.fromkeys(map(Measure.of, self.rows))) if one not in shown]
        columns = filter(None, (self._column(one.name, one, with_interval) for one in others))
        rows = [[*name.partition("\nn=")[::2], *cells] for name, *cells in columns]
        return Table(f"{self.title}: other metrics", ["metric", "n", *map(self.name, self.lines)], rows)

    def _column(
        self, name: str, measure: Measure, show: Callable[[LeaderboardRow], str], part: str = OVERALL
    ) -> list[str]:
        """A header and its cells. The header carries n where the lines agree on it, and else each cell does."""
        rows = [self.find(line, measure, part) for line in self.lines]
        sizes = {row.n for row in rows if row}
        joint = ", " if "\n" in name else "\n"
        if len(sizes) > 1:
            return [name, *(f"{show(row)} (n={row.n:,})" if row else "-" for row in rows)]
        return [f"{name}{joint}n={sizes.pop():,}", *(show(row) if row else "-" for row in rows)] if sizes else []

    def _cells(self, name: str, show: Callable[[Line], str | None]) -> list[str]:
        cells = [show(line) for line in self.lines]
        return [name, *(cell or "-" for cell in cells)] if any(cells) else []

    def _brief(self, line: Line, metric: str) -> str | None:
        row = self.find(line, Measure(metric))
        return brief(row) if row else None

    def tokens(self, line: Line) -> str | None:
        row = self.find(line, Measure("prompt_tokens")) or self.find(line, Measure("context_tokens"))
        return f"{row.value:,.0f}" if row else None

    def cost(self, line: Line) -> str | None:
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


def boards(rows: Iterable[LeaderboardRow]) -> list[Board]:
    parts = grouped(rows, lambda row: (row.benchmark, row.split)).values()
    return [Board(part) for part in parts if any(row.system != BLIND for row in part)]
