"""The report's first chapter: who leads on each split, held-out ones first, and on what terms."""

from collections.abc import Iterator, Mapping, Sequence

from membench_assets.batching import grouped
from membench_assets.reporting.formats import split_title, with_interval
from membench_assets.reporting.marks import lone_title
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.sections import Chapter, Section
from membench_assets.reporting.tables.leads import Leader, named
from membench_assets.reporting.terms import data_terms, judge_terms, reader_terms, source_terms, system_terms
from membench_assets.reporting.text import Table

_DEFAULTS = "A setting that is not named is at its default. A prompt, a protocol and code are named by their hashes."


def summary(splits: Sequence[SplitResults], leaders: Mapping[str, Sequence[Leader]]) -> Chapter:
    """`leaders` are by the name of each split's chapter."""
    splits = sorted(splits, key=lambda one: one.split != "heldout")
    rows, links = [], {}
    for results in splits:
        place = lone_title(split_title(results.benchmark, results.split), results.notes)
        links[place] = f"#{chapter_name(results.benchmark, results.split)}"
        for one in leaders.get(chapter_name(results.benchmark, results.split), ()):
            rows.append([place, one.measure.name, one.name, with_interval(one.row), f"{one.row.n:,}", one.verdict])
    header = ["questions", "metric", "first", "score [95% CI]", "n", "is the lead real?"]
    notes = ["No result here is held out, so settings may have been chosen on these questions."]
    notes *= all(one.split != "heldout" for one in splits)
    results_table = Table("", header, rows, keys=3, notes=notes, remarks=True, links=links)
    terms = Section("Terms", tables=[terms_table(splits)], details=[settings_table(splits)])
    return Chapter("summary", "Summary", [Section("Results", tables=[results_table]), terms])


def terms_table(splits: Sequence[SplitResults]) -> Table:
    return Table("", ["of", "name", "terms"], list(_terms(splits)), keys=3, notes=[_DEFAULTS])


def settings_table(splits: Sequence[SplitResults]) -> Table:
    return Table("Systems and their settings", ["system", "as in", "settings"], list(_systems(splits)), keys=3)


def chapter_name(benchmark: str, split: str) -> str:
    return f"{benchmark}-{split.replace('+', '-and-')}"


def _terms(splits: Sequence[SplitResults]) -> Iterator[Sequence[str]]:
    readings = [(results, entry, one) for results in splits for entry in results.entries for one in entry.readings]
    yield from dict.fromkeys(
        ("reader", one.reader if one.settings else f"of {entry.system}", reader_terms(one))
        for _, entry, one in readings
    )
    gradings = ((results, one) for results, _, reading in readings for one in reading.gradings)
    yield from dict.fromkeys(("judge", one.judge, f"{one.metric}: {judge_terms(of, one)}") for of, one in gradings)
    for benchmark, own in grouped(splits, lambda one: one.benchmark).items():
        yield from (("data", split_title(benchmark, one.split), data_terms(one)) for one in own)
        if sources := list(dict.fromkeys(source for one in own for source in source_terms(one))):
            yield "source", benchmark, named(sources)


def _systems(splits: Sequence[SplitResults]) -> Iterator[Sequence[str]]:
    entries = [entry for results in splits for entry in results.entries]
    for (system, terms), own in grouped(entries, lambda entry: (entry.system, system_terms(entry))).items():
        where = dict.fromkeys(f"round {entry.round}" if entry.round else "the config" for entry in own)
        yield system, ", ".join(where), terms
