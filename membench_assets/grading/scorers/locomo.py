"""LoCoMo's official F1, whose rule depends on the question's type."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import fmean

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD, bare, contains, token_f1

_AND = re.compile(r"\band\b")
_ABSTENTIONS = ("no information available", "not mentioned")
_LETTER = re.compile(r"(?:option |answer: )?\(?([ab])\)?[.:]?")


@cache
def stemmer() -> Callable[[str], str]:
    import nltk  # takes seconds, as it loads SciPy, scikit-learn and pandas

    return lru_cache(maxsize=1 << 16)(nltk.PorterStemmer().stem)


def _words(text: str) -> list[str]:
    return _AND.sub(" ", bare(text)).split()


def _f1(reply: str, gold: str) -> float:
    stem = stemmer()
    return token_f1([stem(word) for word in _words(reply)], [stem(word) for word in _words(gold)])


def _abstains(attempt: Attempt) -> bool:
    reply = attempt.reply.strip().lower()
    if (choices := attempt.gold.details.get("choices")) and (letter := _LETTER.fullmatch(reply)):
        reply = choices["ab".index(letter[1])].lower()
    return any(phrase in reply for phrase in _ABSTENTIONS)


class LocomoF1(Scorer):
    METRIC = "f1"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        kind, reply = attempt.gold.question_type, attempt.reply
        if kind == "adversarial":
            return dict.fromkeys(("f1", "exact_match", "contains"), float(_abstains(attempt)))
        if not attempt.gold.answers:
            return NO_GOLD
        gold = attempt.gold.answers[0]
        if kind == "open-domain":
            gold = gold.split(";")[0]  # the rest is the reasoning
        if kind == "multi-hop":
            f1 = fmean(max(_f1(said, part) for said in reply.split(",")) for part in gold.split(","))
        else:
            f1 = _f1(reply, gold)
        said, expected = _words(reply), _words(gold)
        return {
            "f1": f1,
            "exact_match": float(bool(expected) and said == expected),
            "contains": float(contains(said, expected)),
        }
