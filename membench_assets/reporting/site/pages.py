"""All the pages of a board."""

from collections.abc import Sequence

from membench_assets.batching import grouped
from membench_assets.reporting.page.rendering import render_page
from membench_assets.reporting.site.addresses import download, entry_page, line_names
from membench_assets.reporting.site.entry import entry_chapters, rebuild_commands
from membench_assets.reporting.site.front import front_chapters
from membench_assets.reporting.site.listings import Submission, listings
from membench_assets.reporting.site.rankings import contests

FRONT = "index.html"


def site_pages(submissions: Sequence[Submission], title: str) -> dict[str, str]:
    """Each page by its path, the front page first. They hold no script."""
    listed = [one for submission in submissions for one in listings(submission)]
    names = line_names(listed)
    found = contests(listed, names)
    apart = {one: why for contest in found for one, why in contest.apart.items()}
    places = {
        one: (ranking, place)
        for contest in found
        for ranking in contest.rankings
        for place, one in enumerate(ranking.listings)
    }
    pages = {FRONT: render_page("board.html", title=title, chapters=front_chapters(found, submissions, names))}
    for (submission, system), own in grouped(listed, lambda one: (one.submission, one.row.system)).items():
        pages[entry_page(submission, system)] = render_page(
            "entry.html",
            title=f"{system}, from {submission.name}",
            board=title,
            chapters=entry_chapters(own, places, apart),
            download=download(submission),
            commands=rebuild_commands(own),
            heldout=any(one.row.round and not one.row.closed for one in own),
            closed=list(dict.fromkeys(one.row.label for one in own if one.row.closed)),
        )
    return pages
