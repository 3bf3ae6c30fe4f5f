"""A paragraph for a paper that says how a split's scores were made, and what to cite."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from membench_assets.batching import grouped
from membench_assets.reporting.formats import plural, split_title
from membench_assets.reporting.results import Entry, SplitResults
from membench_assets.reporting.statistics.leads import unfinished_run, why_unfinished
from membench_assets.reporting.statistics.slices import headline
from membench_assets.reporting.tables.leads import named
from membench_assets.reporting.terms import data_terms, judge_terms, limit_terms, reader_terms

WILSON = (
    "Wilson. Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association 22, 209-212, 1927."
)
HOLM = (
    "Holm. A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics 6, 65-70, 1979."
)


def methods(splits: Sequence[SplitResults]) -> list[str]:
    """A paragraph for each benchmark, on its held-out split if that has results, and then the works that they cite."""
    scored = sorted((one for one in splits if one.entries), key=lambda one: one.split != "heldout")
    splits, release = [own[0] for own in grouped(scored, lambda one: one.benchmark).values()], version("membench")
    works = list(dict.fromkeys([*filter(None, (one.spec.citation for one in splits)), WILSON, HOLM]))
    marks = {work: f" [{number}]" for number, work in enumerate(works, start=1)}
    paragraphs = [" ".join(_sentences(one, release, marks.get(one.spec.citation, ""))) for one in splits]
    statistics = (
        f"Intervals are 95% Wilson intervals{marks[WILSON]} at an effective sample size from the jackknife over cases, "
        "since questions about one history are not independent. Differences are paired t tests over cases, with "
        f"Holm's correction{marks[HOLM]}. A question that got no score is not counted as wrong, but widens the score "
        "to a range."
    )
    paragraphs[-1:] = [" ".join([*paragraphs[-1:], statistics])]
    return [*paragraphs, *(f"{marks[work].strip()} {work}" for work in works)]


def model_notes(results: SplitResults) -> Iterator[str]:
    """Each reader and judge by its real name."""
    readings = [reading for entry in results.entries for reading in entry.readings]
    yield from dict.fromkeys(f"Reader {one.reader}: {reader_terms(one, anywhere=True)}." for one in readings)
    gradings = (one for reading in readings for one in reading.gradings if one.model)
    yield from dict.fromkeys(f"Judge {one.judge}: {judge_terms(results, one, anywhere=True)}." for one in gradings)


def _sentences(results: SplitResults, release: str, cited: str) -> Iterator[str]:
    entries = [entry for entry in results.entries if entry.attempt == 1]
    place = split_title(results.benchmark + cited, results.split)
    yield f"We evaluated {plural(len({one.system for one in entries}), 'system')} with membench {release} on {place}"
    yield f"({data_terms(results)})."
    if apart := dict.fromkeys(gold.question_type for gold in results.gold if not gold.headline):
        yield f"Scores leave out the {(~headline(results)).sum():,} {named(list(apart))} questions."
    yield from _hygiene(results, entries)
    if limits := [f"{limit} for {_names(own)}" for limit, own in grouped(entries, limit_terms).items() if limit]:
        yield f"Recall was limited to {'; '.join(limits)}."
    if any(entry.evidence for entry in entries):
        yield "Evidence recall is the share of questions whose labelled evidence is all in the recalled context."
    readers = [(reader_terms(reading, anywhere=True), entry) for entry in entries for reading in entry.readings]
    for terms, whose in grouped(readers, lambda pair: pair[0]).items():
        yield f"For {_names(entry for _, entry in whose)}, the reader was {terms}."
    gradings = (one for entry in entries for _, one in entry.graded() if not one.came_with_import)
    for metric, terms in dict.fromkeys((one.metric, judge_terms(results, one, anywhere=True)) for one in gradings):
        yield f"Answers were scored for {metric} by {terms}."
    counts = [entry.repeats for entry in entries] + [one.repeats for entry in entries for one in entry.readings]
    if (repeats := max(counts, default=1)) > 1:
        yield f"Scores are means over up to {repeats} independent runs."
    yield from (f"Note: {note.rstrip('.')}." for note in (*results.spec.notes, *results.notes))
    if reasons := unfinished_run(results):
        yield f"Note: {why_unfinished(reasons)}."


def _hygiene(results: SplitResults, entries: Sequence[Entry]) -> Iterator[str]:
    if results.split != "heldout":
        yield "These questions were not held out, so settings may have been chosen on them."
        return
    if imported := [entry for entry in entries if entry.imported]:
        yield f"The results of {_names(imported)} were made elsewhere, with no lock."
    if len(imported) < len(entries):
        which = "Each other" if imported else "Each"
        yield f"{which} system's code and settings were locked before it ran on these questions."
    yield f"In all, {plural(results.looks, 'configuration')} had seen them."


def _names(entries: Iterable[Entry]) -> str:
    return ", ".join(
        dict.fromkeys(f"{one.system} in round {one.round}" if (one.round or 1) > 1 else one.system for one in entries)
    )
