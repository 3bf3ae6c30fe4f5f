"""The note that marks questions which a model wrote."""

from collections import Counter
from collections.abc import Iterable, Sequence

from membench_assets.types import Gold, Split

MODEL_WRITTEN = "model-written"

_OF_SPLIT = {"all": "", "tuning": "tuning ", "heldout": "held-out "}


def drafted_notes(gold: Sequence[Gold], split: Split) -> list[str]:
    """It names the split, since the combined table shows the notes of both."""
    models = Counter(model for one in gold if (model := one.details.get("drafted_by")))
    if not models:
        return []
    counted = f"{models.total():,} of {len(gold):,} {_OF_SPLIT[split]}questions"
    return [f"{MODEL_WRITTEN}: {counted}, with their answers and evidence, were drafted by {', '.join(sorted(models))}"]


def drafted_among(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if note.startswith(f"{MODEL_WRITTEN}: ")]
