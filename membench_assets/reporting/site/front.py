"""The board's first page: the rankings, what stands apart from them, and what verification proves."""

from collections.abc import Iterator, Mapping, Sequence

from membench_assets.batching import grouped
from membench_assets.reporting.charts import Palette
from membench_assets.reporting.formats import ESTIMATED_PRICE, brief, plural, split_name, with_interval
from membench_assets.reporting.page import plots
from membench_assets.reporting.results import LOWER_IS_BETTER
from membench_assets.reporting.sections import Chapter, Section
from membench_assets.reporting.site.addresses import download, entry_page, stem
from membench_assets.reporting.site.listings import Listing, Submission
from membench_assets.reporting.site.rankings import Contest, Ranking, ranking_names, why_apart
from membench_assets.reporting.statistics.leads import Verdict
from membench_assets.reporting.tables.leads import named
from membench_assets.reporting.tables.standings import Measure
from membench_assets.reporting.terms import NOT_KNOWN, data_terms, judge_terms, reader_terms
from membench_assets.reporting.text import Table

SPENDING = ["tokens\nper q", "cost\nper 1k q", "looks"]

_PROVEN = (
    "Each file has the hash that its bundle records, and the locks and the ledger fit together.",
    "Every figure here was computed again from the grades. No code from a bundle was run, and no model was asked.",
    "A bundle's held-out tables show every score that its ledger records.",
)
_NOT_PROVEN = (
    "That the answers, grades, tokens and costs are real. Nothing is signed, so a whole bundle can be made up. "
    "Only running it again shows that, and each entry's page has the commands.",
    "That the models are those that it names, or that a server behind a name did not change.",
    "That nobody read or trained on the held-out questions. Looks are those in one project's own ledger: another "
    "project, a deleted ledger or a copy of the dataset leaves no trace.",
    "That this is its author's only attempt, or who its author is.",
)


def front_chapters(
    contests: Sequence[Contest], submissions: Sequence[Submission], names: Mapping[Listing, str]
) -> list[Chapter]:
    palette = Palette(_owner(one) for contest in contests for ranking in contest.rankings for one in ranking.listings)
    chapters = []
    for contest in sorted(contests, key=lambda one: all(r.listings[0].row.split != "heldout" for r in one.rankings)):
        sections = [_ranking(contest, ranking, palette) for ranking in contest.rankings]
        sections += [_apart(contest, names)] if contest.apart else []
        chapters.append(Chapter(stem(contest.benchmark), contest.benchmark, sections))
    proof = [
        Section("What it shows", paragraphs=_PROVEN),
        Section("What it cannot prove", paragraphs=_NOT_PROVEN),
    ]
    return [*chapters, _bundles(submissions), Chapter("verification", "Verification", proof)]


def ranking_title(ranking: Ranking) -> str:
    first = ranking.listings[0]
    return f"Ranking {ranking.number}: {Measure(first.measure.metric).title}, {split_name(first.row.split)}"


def models(one: Listing) -> tuple[str, str]:
    """Its reader's and its judge's, each with its name in the config, since one model may have several."""
    reading, grading = one.side.reading, one.side.grading
    if not (reading and grading):
        return "-", "-"
    reader = f"{reading.model} as {reading.reader}" if reading.settings else reading.model or NOT_KNOWN
    without = NOT_KNOWN if grading.came_with_import else "no model"
    return reader, f"{grading.model} as {grading.judge}" if grading.model else without


def spending(one: Listing) -> list[str]:
    """Its tokens, its cost and the looks at its questions."""
    return [
        one.board.tokens(one.line) or "-",
        one.board.cost(one.line) or "-",
        f"{one.row.looks:,}" if one.row.looks else "-",
    ]


def _owner(one: Listing) -> str:
    return entry_page(one.submission, one.row.system)


def _ranking(contest: Contest, ranking: Ranking, palette: Palette) -> Section:
    listings, names, first = ranking.listings, ranking.names, ranking.listings[0]
    ingests = [one.board.find(one.line, Measure("ingest_cost")) for one in listings]
    priced = any(row and row.value for row in ingests)
    rows = [
        [
            *(ranking.rank(place), names[one], one.submission.name, with_interval(one.row), f"{one.row.n:,}"),
            *spending(one),
            *[brief(ingest) if ingest else "-"] * priced,
            named([names[listings[other]] for other in ranking.ties(place)]) or "-",
        ]
        for place, (one, ingest) in enumerate(zip(listings, ingests, strict=True))
    ]
    header = ["rank", "system", "bundle", "score [95% CI]", "n", *SPENDING, *["ingest cost\nper history"] * priced]
    links = {names[one]: _owner(one) for one in listings}
    table = Table("", [*header, "tied with"], rows, 3, list(_notes(contest, ranking)), remarks=True, links=links)
    spend = plots.tokens(first.measure)
    points = [
        plots.Point(names[one], _owner(one), one.row, one.board.find(one.line, Measure(spend.metric)))
        for one in listings
    ]
    chart = plots.trade_off(Measure(first.measure.metric).title, points, spend, palette)
    return Section(ranking_title(ranking), " ".join(_terms(first)), [table], {"tokens": chart} if chart else {})


def _terms(one: Listing) -> Iterator[str]:
    yield f"{data_terms(one.side.results)}."
    if one.side.reading and one.side.grading:
        yield f"Reader: {reader_terms(one.side.reading, anywhere=True)}."
        yield f"Judge: {judge_terms(one.side.results, one.side.grading, anywhere=True)}."
    else:
        yield "No reader or judge takes part."


def _notes(contest: Contest, ranking: Ranking) -> Iterator[str]:
    listings, first = ranking.listings, ranking.listings[0]
    yield (
        "A rank is 1 plus the lines above that it is not tied with. Two lines are tied if their difference could be "
        f"chance, by a paired test with Holm's correction for {plural(len(ranking.pairs), 'pair')}."
    )
    if earlier := ranking_names(contest.rankings[: ranking.number - 1]):
        yield f"This is a ranking of its own, since {why_apart(first, earlier)}."
    if first.row.split != "heldout":
        yield "These questions were not held out, so settings may have been chosen on them."
    else:
        yield "Looks are the configurations that had seen these questions, by that bundle's own ledger."
        if imported := [ranking.names[one] for one in listings if one.row.imported]:
            yield f"Made elsewhere, with no lock: {', '.join(imported)}."
    if any(one.verdict is Verdict.THESE_CASES for one in ranking.pairs.values()):
        yield f"Some leads are shown for {plural(first.row.cases, 'case')} only, and may not carry over to others."
    if first.measure.metric in LOWER_IS_BETTER:
        yield "Lower is better."
    noted = grouped(((note, one) for one in listings for note in one.row.notes), lambda pair: pair[0])
    for note, whose in noted.items():
        bundles = ", ".join(dict.fromkeys(one.submission.name for _, one in whose))
        yield note if len(whose) == len(listings) else f"{bundles}: {note}"
    for one in listings:
        if one.row.gaps:
            yield f"{ranking.names[one]} has {one.row.gaps}. It stands at its worse bound, and is not plotted."
    if any("~" in spending(one)[1] for one in listings):
        yield ESTIMATED_PRICE


def _apart(contest: Contest, names: Mapping[Listing, str]) -> Section:
    rows = [
        [
            names[one],
            split_name(one.row.split),
            one.measure.metric,
            *models(one),
            with_interval(one.row),
            f"{one.row.n:,}",
            *spending(one),
            why,
        ]
        for one, why in contest.apart.items()
    ]
    header = ["system", "split", "metric", "reader", "judge", "score [95% CI]", "n", *SPENDING, "why"]
    links = {names[one]: _owner(one) for one in contest.apart}
    text = "These are not like for like with each other or with the rankings. They are in the order of their names."
    return Section("Not ranked", text, [Table("", header, rows, keys=5, remarks=True, links=links)])


def _bundles(submissions: Sequence[Submission]) -> Chapter:
    header = ["bundle", *submissions[0].facts, "results left out"]
    rows = [[one.name, *one.facts.values(), f"{len(one.missing):,}"] for one in submissions]
    table = Table("", header, rows, keys=len(header) - 1, links={one.name: download(one) for one in submissions})
    return Chapter(
        "bundles", "Bundles", [Section("", "Each name is a download, so that anyone can verify it.", [table])]
    )
