"""The names of a site's files and lines. They come from bundles, so nothing but letters and digits reaches a path."""

import re
from collections import Counter
from collections.abc import Sequence

from membench_assets.batching import grouped
from membench_assets.reporting.site.listings import Listing, Submission
from membench_assets.reporting.text import one_line
from membench_assets.store.files import fingerprint

ENTRIES, DOWNLOADS = "entries", "downloads"

_NAME_CHARS = 64


def stem(*names: str) -> str:
    """The same whatever else is on the board, so that links last. The hash keeps similar names apart."""
    words = re.findall(r"[a-z0-9]+", " ".join(names).lower()[:_NAME_CHARS])
    return "-".join([*words, fingerprint(names)[:8]])


def entry_page(submission: Submission, system: str) -> str:
    return f"{ENTRIES}/{stem(submission.name, system)}.html"


def download(submission: Submission) -> str:
    return f"{DOWNLOADS}/{stem(submission.name)}.zip"


def line_names(listings: Sequence[Listing]) -> dict[Listing, str]:
    """Each score's system, with its bundle if another bundle has one of that name."""
    owners = grouped(listings, lambda one: one.row.system)
    shared = {system for system, own in owners.items() if len({one.submission for one in own}) > 1}
    names: dict[Listing, str] = {}
    taken: Counter[str] = Counter()
    for (submission, system, label), own in grouped(
        listings, lambda x: (x.submission, x.row.system, x.row.label)
    ).items():
        name = one_line(label[:_NAME_CHARS] + f" from {submission.name[-_NAME_CHARS:]}" * (system in shared))
        taken[name] += 1
        name += f" #{taken[name]}" * (taken[name] > 1)
        for alike in grouped(own, lambda one: one.terms).values():  # one model may be in a config under two names
            names |= {one: f"{name}, {one_line(one.side.name[-_NAME_CHARS:])}" if alike[1:] else name for one in alike}
    return names
