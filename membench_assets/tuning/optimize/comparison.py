"""Compares the runs on one reader's answers, and picks the prompt to use."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean, stdev

import numpy as np
from msgspec import Struct

from membench_assets.reporting.formats import FEW_CASES, p_value, percent, plural, signed
from membench_assets.reporting.statistics.intervals import ALPHA, Difference, holm, paired
from membench_assets.reporting.text import Table
from membench_assets.tuning.optimize.artifacts import Optimization
from membench_assets.tuning.optimize.results import OptimizeResult, mean_after, mean_before


class RunRow(Struct, frozen=True):
    """A row of `--format json` or `csv`."""

    benchmark: str
    system: str
    reader: str
    optimizer: str
    budget: str
    seed: int
    metric: str
    reworded: bool
    examples: int
    added_tokens: int
    n_train: int
    n_validation: int
    n_test: int
    test_cases: int
    left_out: int
    unanswered: int
    validation_before: float
    validation: float | None
    test_before: float
    test: float | None
    gain: float | None
    gain_low: float | None
    gain_high: float | None
    p: float | None
    verdict: str
    best: bool
    prompt: str


def compare(artifacts: Sequence[Optimization]) -> list[RunRow]:
    """A row for each run. Validation alone picks the best, so that its test score is unbiased."""
    results = [artifact.result() for artifact in artifacts]
    gains = {index: gain for index, result in enumerate(results) if (gain := _gain(result))}
    adjusted = dict(zip(gains, holm([gain.p for gain in gains.values()]), strict=True))
    ranks = {
        index: (score, -_added_tokens(result))
        for index, result in enumerate(results)
        if (score := mean_after(result.validation) or 0) > mean_before(result.validation)
    }
    best = max(ranks, key=ranks.__getitem__, default=None)
    return [
        _row(artifact, result, gains.get(index), adjusted.get(index), index == best)
        for index, (artifact, result) in enumerate(zip(artifacts, results, strict=True))
    ]


def tables(rows: Sequence[RunRow]) -> Iterator[Table]:
    first = rows[0]
    start = ["start", "", "", "", "", percent(first.validation_before), percent(first.test_before), "", "", ""]
    header = ["optimizer", "budget", "seed", "change", "tokens", "validation", "test", "gain [95%]", "p", "verdict"]
    notes = [
        f"Questions, all from the tuning split: {first.n_train:,} train, {first.n_validation:,} validation, "
        f"{first.n_test:,} test. No optimizer saw the test questions."
    ]
    if first.test_cases < FEW_CASES:
        notes.append(f"Those come from {plural(first.test_cases, 'case')}, so a gain may not hold on other histories.")
    if first.left_out:
        notes.append(f"Left out, with no score under the starting prompt: {plural(first.left_out, 'question')}.")
    title = f"{first.reader} on {first.system}, {first.benchmark}: {first.metric}"
    yield Table(title, header, [start, *map(_table_row, rows)], keys=4, notes=notes)
    if any(row.seed for row in rows):
        groups = groupby(rows, lambda row: (row.optimizer, row.budget))
        header = ["optimizer", "budget", "seeds", "changed", "mean test", "sd", "lowest", "highest"]
        yield Table("Over seeds", header, [[*name, *_over_seeds(list(group))] for name, group in groups], keys=2)


def _gain(result: OptimizeResult) -> Difference | None:
    if not result.changed or mean_after(result.test) is None:
        return None
    differences = np.array([pair.after - pair.before for pair in result.test if pair.after is not None])
    return paired(differences, np.unique([pair.case for pair in result.test], return_inverse=True)[1])


def _added_tokens(result: OptimizeResult) -> int:
    return round(fmean(pair.tokens_after - pair.tokens_before for pair in result.validation))


def _row(
    artifact: Optimization, result: OptimizeResult, gain: Difference | None, p: float | None, best: bool
) -> RunRow:
    if gain is None or p is None:
        verdict = "incomplete" if result.changed else "nothing changed"
    else:
        verdict = "no clear gain" if p >= ALPHA else "better" if gain.value > 0 else "worse"
    return RunRow(
        benchmark=artifact.answers.on_split.questions.benchmark,
        system=artifact.answers.on_split.system,
        reader=artifact.answers.reader.name,
        optimizer=result.run.optimizer,
        budget=result.run.budget,
        seed=result.run.seed,
        metric=result.metric,
        reworded=result.reworded,
        examples=result.demos,
        added_tokens=_added_tokens(result),
        n_train=result.train,
        n_validation=len(result.validation),
        n_test=len(result.test),
        test_cases=len({pair.case for pair in result.test}),
        left_out=result.left_out,
        unanswered=sum(pair.after is None for pair in (*result.validation, *result.test)),
        validation_before=mean_before(result.validation),
        validation=mean_after(result.validation),
        test_before=mean_before(result.test),
        test=mean_after(result.test),
        gain=gain.value if gain else None,
        gain_low=gain.low if gain else None,
        gain_high=gain.high if gain else None,
        p=p,
        verdict=verdict,
        best=best,
        prompt=artifact.workspace.shown(artifact.prompt_path),
    )


def _table_row(row: RunRow) -> list[str]:
    changes = ["wording" * row.reworded, plural(row.examples, "example") if row.examples else ""]
    gain = [value for value in (row.gain, row.gain_low, row.gain_high) if value is not None]
    return [
        row.optimizer,
        row.budget,
        str(row.seed),
        ", ".join(filter(None, changes)) or "none",
        f"{row.added_tokens:+,}",
        percent(row.validation),
        percent(row.test),
        signed(*gain) if gain else "-",
        "-" if row.p is None else p_value(row.p),
        row.verdict + (f" ({row.unanswered:,} unanswered)" if row.unanswered else ""),
    ]


def _over_seeds(rows: Sequence[RunRow]) -> list[str]:
    counts = [str(len(rows)), str(sum(row.reworded or row.examples > 0 for row in rows))]
    scores = [row.test for row in rows if row.test is not None]
    if len(scores) < len(rows):
        return [*counts, "-", "-", "-", "-"]
    return [*counts, *map(percent, (fmean(scores), stdev(scores) if scores[1:] else None, min(scores), max(scores)))]
