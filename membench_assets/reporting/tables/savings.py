"""What each proxy or system passes, and what it saves."""

from membench_assets.reporting.formats import brief, percent, with_interval
from membench_assets.reporting.rows import LeaderboardRow
from membench_assets.reporting.tables.board import Board
from membench_assets.reporting.tables.standings import Line, Measure
from membench_assets.reporting.text import Table


def savings_table(board: Board, metric: str | None = None) -> Table:
    """Passes are by `metric`, or else by the score that the board is ranked by."""
    main = min(board.scores, key=lambda one: one.metric != metric, default=Measure(""))

    def graded(line: Line, name: str) -> LeaderboardRow | None:
        return board.find(line, Measure(name, main.judge, main.protocol, main.protocol_hash))

    rows, notes = [], []
    for line in board.lines:
        passes, saved = graded(line, "pass_rate"), board.find(line, Measure("compression_ratio"))
        amounts = (
            graded(line, "tokens_per_pass"),
            board.find(line, Measure("latency_median")),
            board.find(line, Measure("latency_p95")),
        )
        rows.append(
            [
                board.name(line),
                with_interval(passes) if passes else "-",
                _share(saved) if saved else "-",
                *(brief(row) if row else "-" for row in amounts),
            ]
        )
        if passes and passes.threshold is not None:
            notes.append(f"A pass is {main.name} of at least {passes.threshold:g}.")
        elif passes:
            notes.append(f"A pass is the verdict of `{main.judge}`.")
    header = ["system", "pass rate", "compression\n% saved", "tokens\nper pass", "latency\nmedian", "latency\np95"]
    return Table(f"{board.title}: passes and savings", header, rows, notes=list(dict.fromkeys(notes)))


def _share(row: LeaderboardRow) -> str:
    interval = f" [{percent(row.ci_low)}, {percent(row.ci_high)}]" if row.ci_low != row.ci_high else ""
    return percent(row.value) + interval + ("" if row.complete else f" ({row.n_scored:,} of {row.n:,})")
