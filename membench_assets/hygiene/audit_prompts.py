"""Checks that no prompt of the user's quotes a held-out question or gold answer."""

from collections.abc import Iterator, Mapping, Sequence

from membench_assets.hygiene.audit import Check, Finding, some
from membench_assets.hygiene.audit_splits import SplitDataset
from membench_assets.phrases import plain
from membench_assets.reporting.formats import plural
from membench_assets.types import CaseEntry

_TELLING_WORDS = 3  # a shorter phrase turns up by chance, so it only warns
_LEAST_LETTERS = 4  # `no`, `B` and `12` are in most prompts


def check_prompts(prompts: Mapping[str, str], datasets: Sequence[SplitDataset]) -> Check:
    """`prompts` has each text by where it is used. Letter case, spacing and punctuation do not hide a phrase."""
    texts = {place: plain(text) for place, text in prompts.items()}
    findings = []
    for dataset in datasets if texts else ():
        # Examples taken from the tuning split are fair, even where a held-out question has the same answer.
        fair = {phrase for _, _, phrase in _phrases(dataset, dataset.tuning)}
        hidden = [one for one in _phrases(dataset, dataset.heldout) if one[2] not in fair]
        for place, text in texts.items():
            found: dict[tuple[str, bool], set[str]] = {}
            for what, question_id, phrase in hidden:
                if phrase in text:
                    found.setdefault((what, len(phrase.split()) >= _TELLING_WORDS), set()).add(question_id)
            for (what, telling), ids in found.items():
                chance = "" if telling else " (so short that it may be chance)"
                held = f"{place} holds the {what} of held-out {dataset.name} questions{chance}: {some(ids)}"
                findings.append(Finding(held, violation=telling))
    return Check.of("prompts", f"{plural(len(prompts), 'text')} that the project supplies", findings)


def _phrases(dataset: SplitDataset, cases: Sequence[CaseEntry]) -> Iterator[tuple[str, str, str]]:
    questions = {question.id: question for case in cases for question in case.questions}
    for gold in dataset.gold:
        if question := questions.get(gold.question_id):
            # Any prompt may say how to abstain.
            answers = () if gold.abstention else (*gold.answers, *gold.rubric)
            for what, text in [("text", question.text), *(("gold", answer) for answer in answers)]:
                if len((phrase := plain(text)).strip()) >= _LEAST_LETTERS:
                    yield what, question.id, phrase
