"""`membench gate`: sets a project's present results against those of a bundle. It runs nothing."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from membench_assets.assets.gather import gather
from membench_assets.assets.graph import Graph
from membench_assets.engine.state import States
from membench_assets.errors import MembenchError
from membench_assets.hygiene.verify import verified
from membench_assets.registry import check_known
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.rows import OVERALL, LeaderboardRow
from membench_assets.reporting.statistics.regression import (
    AMOUNTS,
    GateCheck,
    Thresholds,
    cannot_tell,
    check_amount,
    check_scores,
    column_name,
)
from membench_assets.reporting.statistics.sides import Side, sides_of
from membench_assets.reporting.tables.leaderboard import leaderboard
from membench_assets.reporting.terms import outline


def gate(
    graph: Graph,
    bundle: Path,
    thresholds: Thresholds,
    systems: Collection[str] = (),
    benchmarks: Collection[str] = (),
    split: str | None = None,
) -> list[GateCheck]:
    """A check for each score of the baseline, and each amount that has a threshold. Held-out ones only if asked for."""
    baseline = verified(bundle).splits
    check_known("benchmark of the baseline", {one.benchmark for one in baseline}, *benchmarks)
    check_known("system of the baseline", {entry.system for one in baseline for entry in one.entries}, *systems)
    wanted = [
        side
        for one in baseline
        if (one.split == split if split else one.split != "heldout") and (not benchmarks or one.benchmark in benchmarks)
        for side in _latest(one)
        if not systems or side.system in systems
    ]
    if not wanted:
        raise MembenchError(
            f"{bundle} has no such results{'' if split else ' outside the held-out split'} to compare with."
        )
    names = graph.project.narrowed({side.results.benchmark for side in wanted})
    splits = gather(graph, States(), names).splits
    present = {(side.place, column_name(side)): side for one in splits for side in _latest(one)}
    same = {(one.benchmark, one.split) for one in splits if _same_data(one, baseline)}
    pairs, checks = [], []
    for side in wanted:
        if not (now := present.get((side.place, column_name(side)))):
            checks.append(cannot_tell(side, "the project has no up-to-date result. Run `membench run`"))
        elif side.place not in same:
            checks.append(
                cannot_tell(side, "other data: the questions, gold or histories differ. Export a new baseline")
            )
        else:
            pairs.append((side, now))
    return [*check_scores(pairs, thresholds), *_amounts(pairs, thresholds), *checks]


def _latest(results: SplitResults) -> Iterator[Side]:
    for side in sides_of(results):
        if "latest" in side.versions and side.stage != "prompts" and not side.entry.ceiling and side.metrics():
            yield side


def _same_data(now: SplitResults, baseline: Sequence[SplitResults]) -> bool:
    """A bundle holds no text, but its version is a hash of that."""
    return any(
        (one.benchmark, outline(one)) == (now.benchmark, outline(now)) and one.version in ("", now.version)
        for one in baseline
    )


def _amounts(pairs: Sequence[tuple[Side, Side]], thresholds: Thresholds) -> Iterator[GateCheck]:
    limits = {name: percent for name in AMOUNTS if (percent := getattr(thresholds, name)) is not None}
    if not (limits and pairs):
        return
    old, new = (_figures([pair[which] for pair in pairs]) for which in (0, 1))
    for name, percent in limits.items():
        keys = [key for key in old | new if key[-1] in AMOUNTS[name]]
        yield from (check_amount(old.get(key), new.get(key), percent) for key in keys)
        # A reader whose price is not known has no cost on either side, and that must not pass.
        lacking = {(*side.place, side.system, side.reader): side for side, _ in pairs if side.reader or not keys}
        for line, side in lacking.items():
            if not any(key[:-1] == line for key in keys):
                yield cannot_tell(side, "it is not known on either side", AMOUNTS[name][bool(side.reader)])


def _figures(sides: Sequence[Side]) -> dict[tuple[str | None, ...], LeaderboardRow]:
    """The overall figures of these systems and readers."""
    lines = {(*side.place, side.system, side.entry.round, reader) for side in sides for reader in (None, side.reader)}
    rows = (
        row for results in {id(side.results): side.results for side in sides}.values() for row in leaderboard(results)
    )
    return {
        (row.benchmark, row.split, row.system, row.reader, row.metric): row
        for row in rows
        if (row.question_type, row.attempt) == (OVERALL, 1)
        and (row.benchmark, row.split, row.system, row.round, row.reader) in lines
    }
