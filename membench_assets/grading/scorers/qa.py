"""Word overlap between a reply and the gold answers, as SQuAD scores it."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.scripts import folded, split_words
from membench_assets.types import Status

NO_GOLD = Unscored(Status.UNSCORABLE, "the question has no gold answer")

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
# Chinese and Japanese have no spaces, so each of their characters is a word, and their punctuation is none.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3000-\u30ff\u3400-\u9fff\uff01-\uff0f\uff1a-\uff1f]+")


def bare(text: str) -> str:
    """Lower case, without ASCII punctuation or articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION))


def words(text: str) -> list[str]:
    return _WORD.findall(bare(unicodedata.normalize("NFC", text)))


def shared(reply: Sequence[str], gold: Sequence[str]) -> int:
    return (Counter(reply) & Counter(gold)).total()


def token_f1(reply: Sequence[str], gold: Sequence[str]) -> float:
    common = shared(reply, gold)
    return 2 * common / (len(reply) + len(gold)) if common else 0.0


def contains(reply: Sequence[str], gold: Sequence[str]) -> bool:
    """Whether the reply holds the gold as whole words, so that `no` is not found in `not known`."""
    return bool(gold) and f" {' '.join(gold)} " in f" {' '.join(reply)} "


def best(each: Sequence[Scores]) -> Scores | Unscored:
    """Each metric's best over the scores against each gold answer."""
    return {name: max(scores[name] for scores in each) for name in each[0]} if each else NO_GOLD


def _overlap(reply_text: str, gold_text: str, split: Callable[[str], list[str]]) -> dict[str, float]:
    reply, gold = split(reply_text), split(gold_text)
    if not gold:  # such as `A` or `*`, which only their own spelling can match
        reply, gold = (text.lower().strip().removesuffix(".").split() for text in (reply_text, gold_text))
    return {
        "f1": token_f1(reply, gold),
        "exact_match": float(bool(gold) and reply == gold),
        "recall": shared(reply, gold) / max(len(gold), 1),
        "contains": float(contains(reply, gold)),
    }


class AnswerOverlap(Scorer):
    """Each metric is the best over the gold answers."""

    main: Literal["f1", "exact_match", "recall", "contains"] = "f1"  #: the main metric

    @property
    def metric(self) -> str:
        return self.main

    def official(self) -> Scorer:
        return _OfficialOverlap(main=self.main)

    def score(self, attempt: Attempt) -> Scores | Unscored:
        return best([_overlap(attempt.reply, answer, self._words) for answer in attempt.gold.answers if answer.strip()])

    def _words(self, text: str) -> list[str]:
        return split_words(bare(folded(text)))


class _OfficialOverlap(AnswerOverlap):
    def official(self) -> Scorer:
        return self

    def _words(self, text: str) -> list[str]:
        return words(text)
