"""Who is on a leaderboard, by which measures, and in what order."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from membench_assets.grading.leaks import LEAKS
from membench_assets.reporting.evidence import READ
from membench_assets.reporting.formats import (
    split_title,
)
from membench_assets.reporting.marks import marked_title
from membench_assets.reporting.results import BEAM_OFFICIAL, EARLIER_RULES, LOWER_IS_BETTER, PUBLISHED_BY, Grading
from membench_assets.reporting.rows import BLIND, OVERALL, LeaderboardRow

EVIDENCE = {"evidence_all": "evidence", "source_all": "sources"}  # the main retrieval metrics, and their headers

_TITLES = {
    "evidence_all": "All evidence recalled",
    "source_all": "All evidence among sources",
    "evidence_read": "All evidence in the reader's prompt",
    "source_read": "All evidence among the sources of the reader's prompt",
}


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
        return (self.protocol or "").startswith(PUBLISHED_BY)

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


def qualified(measures: Collection[Measure]) -> list[Measure]:
    names = Counter(one.name for one in measures)
    protocols = Counter((one.name, one.protocol) for one in measures)

    def qualifier(one: Measure) -> str:
        return f" ({one.protocol if protocols[one.name, one.protocol] == 1 else (one.protocol_hash or '')[:8]})"

    return [replace(one, qualifier=qualifier(one)) if names[one.name] > 1 else one for one in measures]


def shortfall(row: LeaderboardRow) -> float:
    """How far a score is from the best possible. One with gaps stands at its worse bound."""
    if row.metric in LOWER_IS_BETTER:
        return (row.value if row.complete else row.bound_high) or 0
    return 1 - ((row.value if row.complete else row.bound_low) or 0)


Line = tuple[str, str | None]  # a system's label, and a reader


class Standings:
    """The rows of one split of one benchmark, with a line for each system and reader, best first."""

    def __init__(self, rows: Sequence[LeaderboardRow]) -> None:
        self.blind = [row for row in rows if row.system == BLIND]
        self.rows = rows = [row for row in rows if row.system != BLIND]
        self.title = marked_title(split_title(rows[0].benchmark, rows[0].split), rows[0].notes)
        self._index = {(row.label, row.reader, Measure.of(row), row.question_type): row for row in rows}
        mains = Counter(Measure.of(row) for row in rows if row.main and row.group == "overall")
        measures = qualified(mains)
        self.brought = [one for one in measures if one.came_with_import]
        self.scores = [one for one in measures if not one.came_with_import]
        # Lines are ranked by the score that most of them have.
        self.scores.sort(key=lambda one: (one.metric in LOWER_IS_BETTER, -mains[one], one.judge == "metrics"))
        self.scores.sort(key=lambda one: (one.judge or "").endswith(EARLIER_RULES))
        self.official = qualified(dict.fromkeys(Measure.of(row) for row in rows if row.metric == BEAM_OFFICIAL))
        metrics = {row.metric for row in rows}
        self.recalled = [Measure(metric) for metric in EVIDENCE if metric in metrics]
        self.losses = list(self._window_losses())
        self.evidence = [*self.recalled, *dict.fromkeys(Measure(row.metric) for row in self.losses)]
        self.leaks = [Measure(metric) for metric in LEAKS if metric in metrics]
        self._set_aside = dict(self._not_ranked())
        self.lines = self._ranked_lines()
        self.readers = list(dict.fromkeys(reader for _, reader in self.lines if reader))

    def find(self, line: Line, measure: Measure, part: str = OVERALL) -> LeaderboardRow | None:
        """A reader's figure, or else its system's."""
        return self._index.get((*line, measure, part)) or self._index.get((line[0], None, measure, part))

    def name(self, line: Line) -> str:
        """A line's label in a chart. It leaves out a reader that all lines share."""
        return " / ".join(filter(None, line)) if len(self.readers) > 1 else line[0]

    def figures(self, measure: Measure, part: str = OVERALL) -> dict[Line, LeaderboardRow]:
        """Each line's row. Evidence recall comes once for a system, however many readers it has."""
        lines = self.lines if measure.depends_on_reader else [(label, None) for label, _ in self.lines]
        return {line: row for line in lines if (row := self.find(line, measure, part))}

    def not_ranked(self, line: Line, measure: Measure) -> str | None:
        """Why a line's figure takes no part in ranks and leads."""
        whole = not measure.judge and (row := self.find(line, Measure("whole_history"))) and row.value == 1
        return self._set_aside.get(line[0]) or ("the whole history came back" if whole else None)

    def ranking(self, measure: Measure) -> list[Line]:
        """The lines that are ranked by this measure, best first. Of equals, the one higher in the table."""
        ranked = (line for line in self.figures(measure) if not self.not_ranked(line, measure))
        return sorted(ranked, key=lambda line: self._standing(line, measure))

    def parts(self, *groups: str) -> list[str]:
        return list(dict.fromkeys(row.question_type for row in self.rows if row.group in groups))

    def beside(self) -> dict[str, Measure]:
        """The slices that stand beside the headline, each with the first measure that scored it."""
        return {
            part: measure
            for part in self.parts("apart", "subset")
            if (measure := next((one for one in self.scores or self.evidence if self.has_score(one, part)), None))
        }

    def has_score(self, measure: Measure, part: str) -> bool:
        return any(row.n_scored for row in self.figures(measure, part).values())

    def _window_losses(self) -> Iterator[LeaderboardRow]:
        """The rows of readers that were given less of the evidence than their system recalled."""
        recalled = {read: Measure(metric) for metric, read in READ.items()}
        for row in self.rows:
            if row.metric in recalled and row.group in ("overall", "apart"):
                whole = self.find((row.label, None), recalled[row.metric], row.question_type)
                if whole and (row.value, row.n_scored) != (whole.value, whole.n_scored):
                    yield row

    def _not_ranked(self) -> Iterator[tuple[str, str]]:
        for row in self.rows:
            if row.ceiling:
                yield row.label, "a ceiling, built from the gold"
            elif row.attempt > 1:
                yield row.label, "a later try of its round"
            elif row.earlier_data:
                yield row.label, "it ran on an earlier version of the data"

    def _standing(self, line: Line, measure: Measure) -> tuple[bool, float]:
        row = self.find(line, measure)
        return (bool(self.not_ranked(line, measure)), shortfall(row)) if row else (True, 2)

    def _ranked_lines(self) -> list[Line]:
        """Best first, and a later try below its first. Rounds on earlier data and ceilings are last."""
        read = {row.label for row in self.rows if row.reader}
        lines = dict.fromkeys((row.label, row.reader) for row in self.rows if row.reader or row.label not in read)
        last = {row.label: (row.ceiling, row.earlier_data) for row in self.rows}

        def standing(line: Line) -> tuple[object, ...]:
            return last[line[0]], [self._standing(line, measure) for measure in (*self.scores, *self.evidence)]

        first = {(row.system, row.round): row.label for row in self.rows if row.attempt == 1}
        tries = {row.label: (first.get((row.system, row.round), row.label), row.attempt) for row in self.rows}
        places = {line: place for place, line in enumerate(sorted(lines, key=standing))}

        def place(line: Line) -> tuple[int, int]:
            first_label, attempt = tries[line[0]]
            return places.get((first_label, line[1]), places[line]), attempt

        return sorted(lines, key=place)
