"""The notes that every table of a split must carry: its questions are model-written, or only a part of it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from membench_assets.types import Gold, Split

CONTAMINATED = "contaminated"
_MODEL_WRITTEN, _PARTIAL = "model-written", "partial"
_OF_SPLIT = {"all": "", "tuning": "tuning ", "heldout": "held-out "}


def drafted_notes(gold: Sequence[Gold], split: Split) -> list[str]:
    """It names the split, since the combined table shows the notes of both."""
    models = Counter(model for one in gold if (model := one.details.get("drafted_by")))
    if not models:
        return []
    counted = f"{models.total():,} of {len(gold):,} {_OF_SPLIT[split]}questions"
    return [
        f"{_MODEL_WRITTEN}: {counted}, with their answers and evidence, were drafted by {', '.join(sorted(models))}"
    ]


def partial_note(limit: int) -> str:
    return f"{_PARTIAL}: a smoke test with --limit {limit}, on the first questions only. It is not a score"


def contamination(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if note.startswith(f"{CONTAMINATED}: ")]


def is_partial(notes: Iterable[str]) -> bool:
    return any(note.startswith(f"{_PARTIAL}: ") for note in notes)


def marked_notes(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if note.startswith((f"{_MODEL_WRITTEN}: ", f"{_PARTIAL}: "))]


def marked_title(title: str, notes: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys([title, *(note.partition(":")[0] for note in marked_notes(notes))]))


def lone_title(title: str, notes: Sequence[str]) -> str:
    """For a score that is shown without its notes, so the title must tell of contamination too."""
    return marked_title(title, notes) + f", {CONTAMINATED}" * bool(contamination(notes))
