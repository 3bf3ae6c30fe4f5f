"""The terms of a score in words: its data, system, reader and judge, by their real names and settings."""

from collections.abc import Iterable, Iterator, Mapping
from textwrap import shorten
from typing import Any

from membench_assets.llm.credentials import masked
from membench_assets.reporting.formats import plural
from membench_assets.reporting.results import Entry, Grading, Reading, SplitResults
from membench_assets.reporting.text import to_json
from membench_assets.store.files import fingerprint
from membench_assets.types import Usage

NOT_KNOWN = "not known"

_VALUE_CHARS = 80
_SETTINGS_CHARS = 600


def short(digest: str) -> str:
    return digest[:8] or NOT_KNOWN


def outline(results: SplitResults) -> str:
    """A hash of what even a bundle tells of its questions. Scores can be paired only where it is the same."""
    cases = [(case.history, [question.id for question in case.questions]) for case in results.cases]
    return fingerprint([cases, [(one.question_id, one.evidence, one.headline) for one in results.gold]])


def data_terms(results: SplitResults) -> str:
    size = f"{plural(len(results.gold), 'question')} in {plural(len(results.cases), 'case')}"
    return f"{size}, data version {short(results.version)}"


def source_terms(results: SplitResults) -> list[str]:
    """Each file by its last name, since a page that is passed on should not show a machine's folders."""
    named = (
        (place if "://" in place else place.rpartition("/")[2], version) for place, version in results.source.items()
    )
    return [f"{place} ({version.rpartition('/')[2][:19]})" for place, version in named]


def system_terms(entry: Entry) -> str:
    settings = _settings(entry.settings)
    if entry.imported:
        return (
            f"ranked elsewhere, {spelt(settings.get('recall', {}))}".rstrip(", ")
            if entry.recalls
            else "answered elsewhere"
        )
    code = entry.settings.get("code")
    parts = [spelt(settings), *(f"calls {name}" for name in served([*entry.ingest_usage, *entry.recall_usage]))]
    return ", ".join(filter(None, [*parts, f"code {short(fingerprint(code))}" if code else ""]))


def limit_terms(entry: Entry) -> str:
    """How much the system may recall, if that is limited."""
    limits = _settings(entry.settings).get("recall")
    nouns = {"budget_tokens": "token", "k": "passage"}.items() if isinstance(limits, Mapping) else ()
    return " and ".join(plural(limits[key], noun) for key, noun in nouns if limits and isinstance(limits.get(key), int))


def reader_terms(reading: Reading, *, anywhere: bool = False) -> str:
    """With `anywhere`, without its address, which may be private and says nothing of the model."""
    if not reading.settings:  # an import, or a system that answers for itself
        return f"{reading.model or 'model not known'}, with its own prompt"
    prompt = reading.settings.get("prompt")
    model = _model_terms(reading.model, _settings(reading.settings), reading.usage, anywhere)
    return f"{model}, prompt {short(fingerprint(prompt) if prompt else '')}"


def judge_terms(results: SplitResults, grading: Grading, *, anywhere: bool = False) -> str:
    if grading.came_with_import:
        return "its authors' own judge"
    protocol = f"protocol {grading.protocol} ({short(grading.protocol_hash)})"
    if not grading.model:
        return f"fixed rules with no model, {protocol}"
    return f"{_model_terms(grading.model, results.judges.get(grading.judge), grading.usage, anywhere)}, {protocol}"


def of_the_model(settings: Any) -> Any:
    """A model is the same wherever it is served, and however often it is asked."""
    if not isinstance(settings, Mapping):
        return settings
    return {name: value for name, value in settings.items() if name not in ("base_url", "trial")}


def served(usage: Iterable[Usage]) -> list[str]:
    """The models that answered, as their servers named them."""
    return sorted({row.model for row in usage if row.model})


def spelt(settings: object) -> str:
    """Settings on one line. A recipe leaves out those that are at their defaults."""
    return shorten(masked(", ".join(_flat(settings))), _SETTINGS_CHARS, placeholder=" ...")


def _settings(recipe: Mapping[str, Any]) -> Mapping[str, Any]:
    settings = recipe.get("settings")
    return settings if isinstance(settings, Mapping) else {}


def _model_terms(model: str | None, settings: Mapping[str, Any] | None, usage: Iterable[Usage], anywhere: bool) -> str:
    name = model or NOT_KNOWN
    others = [one for one in served(usage) if one != name.partition(":")[2]]
    name += f" (served as {', '.join(others)})" * bool(others)
    if settings is None:
        return f"{name}, settings {NOT_KNOWN}"
    shown = {key: one for key, one in (of_the_model(settings) if anywhere else settings).items() if key != "model"}
    return f"{name}, {spelt({'temperature': 0} | shown)}"


def _flat(value: object, place: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flat(inner, (*place, key))
    else:
        text = " ".join((masked(value) if isinstance(value, str) else to_json(value)).split())
        yield f"{'.'.join(place)} {text[:_VALUE_CHARS]}{'...' * (len(text) > _VALUE_CHARS)}"
