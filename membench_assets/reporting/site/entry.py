"""The board's page for one system of one bundle: its scores, their terms, and the commands that rebuild them."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from membench_assets.batching import grouped
from membench_assets.reporting.formats import split_title, with_interval
from membench_assets.reporting.page.summary import settings_table, terms_table
from membench_assets.reporting.results import SplitResults
from membench_assets.reporting.sections import Chapter, Section
from membench_assets.reporting.site.addresses import download, entry_page
from membench_assets.reporting.site.front import SPENDING, models, ranking_title, spending
from membench_assets.reporting.site.listings import Listing, Submission, rows_of
from membench_assets.reporting.site.rankings import Ranking
from membench_assets.reporting.tables.board import boards
from membench_assets.reporting.tables.leads import lead_table
from membench_assets.reporting.text import Table, one_line


def entry_chapters(
    listings: Sequence[Listing], places: Mapping[Listing, tuple[Ranking, int]], apart: Mapping[Listing, str]
) -> list[Chapter]:
    """`listings` are those of one system of one bundle."""
    submission, system = listings[0].submission, listings[0].row.system
    listings = sorted(listings, key=lambda one: one.row.split != "heldout")
    splits = [
        _only(own[0].side.results, system) for own in grouped(listings, lambda one: id(one.side.results)).values()
    ]
    tables = [
        t
        for one in splits
        for board in boards(rows_of(submission, one))
        for t in (*board.headlines(), *board.details())
    ]
    facts = Table("Its bundle", [], [], notes=[f"{name}: {value}" for name, value in submission.facts.items()])
    missing = [Table("Results that its bundle leaves out", [], [], notes=submission.missing)] * bool(submission.missing)
    scores = Section("", tables=[_scores(listings, places, apart)], details=[one for one in tables if one.rows])
    leads = [_leads(*places[one]) for one in listings if one in places]
    return [
        Chapter("scores", "Scores", [scores]),
        *[Chapter("leads", "Against the others", [Section("", tables=leads)])] * bool(leads),
        Chapter(
            "terms",
            "Terms",
            [Section("", tables=[settings_table(splits), terms_table(splits), facts], details=missing)],
        ),
    ]


def rebuild_commands(listings: Sequence[Listing]) -> str:
    """Every word that comes from the bundle is quoted, and none can pass for an option."""
    return "\n".join(one_line(shlex.join(words)) for words in _commands(listings[0].submission, listings))


def _commands(submission: Submission, listings: Sequence[Listing]) -> Iterator[list[str]]:
    archive, run = PurePosixPath(download(submission)), ["membench", "run", f"--system={listings[0].row.system}"]
    yield ["python", "-m", "zipfile", "-e", archive.name, archive.stem]
    yield ["cd", archive.stem]
    yield ["membench", "verify", "."]
    yield from (["cp", "-R", f"{folder}/.", "."] for folder in submission.source_folders)
    if any(not one.row.round for one in listings):
        yield run
    if any(one.row.round and not one.row.closed for one in listings):
        yield [*run, "--split=heldout", "--overwrite"]
    yield ["membench", "leaderboard"]


def _only(results: SplitResults, system: str) -> SplitResults:
    return replace(results, entries=[entry for entry in results.entries if entry.system == system])


def _scores(
    listings: Sequence[Listing], places: Mapping[Listing, tuple[Ranking, int]], apart: Mapping[Listing, str]
) -> Table:
    def standing(one: Listing) -> str:
        if one in apart:
            return f"Not ranked: {apart[one]}"
        ranking, place = places[one]
        return f"{ranking.rank(place)} of {len(ranking.listings)} in ranking {ranking.number}"

    rows = [
        [
            *(split_title(one.row.benchmark, one.row.split), one.row.label, one.measure.metric, *models(one)),
            *(with_interval(one.row), f"{one.row.n:,}", *spending(one), standing(one)),
        ]
        for one in listings
    ]
    header = ["questions", "system", "metric", "reader", "judge", "score [95% CI]", "n", *SPENDING, "rank"]
    notes = list(dict.fromkeys(note for one in listings for note in one.row.notes))
    return Table("", header, rows, keys=5, notes=notes, remarks=True)


def _leads(ranking: Ranking, place: int) -> Table:
    own, others = ranking.listings[place], [pair for pair in enumerate(ranking.listings) if pair[0] != place]
    rivals = {ranking.names[one]: ranking.finding(place, other) for other, one in others}
    links = {ranking.names[one]: f"../{entry_page(one.submission, one.row.system)}" for _, one in others}
    title = f"{own.row.benchmark}. {ranking_title(ranking)}: the lead of {ranking.names[own]}"
    return replace(lead_table(title, rivals, len(ranking.pairs)), links=links)
