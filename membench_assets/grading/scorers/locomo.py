"""LoCoMo's F1, whose rule depends on the question's type: the official one, and the same for any language."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import fmean
from typing import ClassVar

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import bare, best, contains, token_f1
from membench_assets.grading.scorers.scripts import folded, split_words

_AND = re.compile(r"\band\b")
_LETTER = re.compile(r"(?:option |answer: )?\(?([ab])\)?[.:]?")
_ENGLISH = ("no information available", "not mentioned")
# Model-written translations of "not mentioned", into eleven languages.
_TRANSLATED = (
    *("未提及", "未提到", "没有提及", "没有提到", "没提到", "沒有提及", "沒有提到", "没有相关信息", "沒有相關資訊"),
    *("言及されていない", "言及されていません", "言及なし", "언급되지 않", "언급 없음"),
    *("nicht erwähnt", "non mentionné", "pas mentionné", "no se menciona", "no mencionad", "non menzionat"),
    *("não mencionad", "não é mencionad", "не упомина", "не упомянут", "उल्लेख नहीं", "لم يذكر", "غير مذكور"),
)


@cache
def stemmer() -> Callable[[str], str]:
    import nltk  # takes seconds, as it loads SciPy, scikit-learn and pandas

    # The official evaluation stems with NLTK's Porter stemmer.
    return lru_cache(maxsize=1 << 16)(nltk.PorterStemmer().stem)


class LocomoF1(Scorer):
    """Each metric is the best over the gold answers."""

    METRIC = "f1"
    ABSTENTIONS: ClassVar[tuple[str, ...]] = (*_ENGLISH, *_TRANSLATED)
    COMMA: ClassVar[str] = "[,\uff0c\u3001\u060c]"
    SEMICOLON: ClassVar[str] = "[;\uff1b\u061b]"

    def official(self) -> Scorer:
        return _OfficialF1()

    def score(self, attempt: Attempt) -> Scores | Unscored:
        kind = attempt.gold.question_type
        if kind == "adversarial":
            return dict.fromkeys(("f1", "exact_match", "contains"), float(self._abstains(attempt)))
        return best([self._against(gold, attempt.reply, kind) for gold in attempt.gold.answers])

    def _against(self, gold: str, reply: str, kind: str) -> Scores:
        if kind == "open-domain":
            gold = re.split(self.SEMICOLON, gold)[0]  # the rest is the reasoning
        if kind == "multi-hop":
            replies, golds = re.split(self.COMMA, reply), re.split(self.COMMA, gold)
            f1 = fmean(max(self._f1(said, part) for said in replies) for part in golds)
        else:
            f1 = self._f1(reply, gold)
        said, expected = self._words(reply), self._words(gold)
        return {
            "f1": f1,
            "exact_match": float(bool(expected) and said == expected),
            "contains": float(contains(said, expected)),
        }

    def _words(self, text: str) -> list[str]:
        return split_words(_AND.sub(" ", bare(folded(text))))

    def _f1(self, reply: str, gold: str) -> float:
        stem = stemmer()
        return token_f1([stem(word) for word in self._words(reply)], [stem(word) for word in self._words(gold)])

    def _abstains(self, attempt: Attempt) -> bool:
        reply = attempt.reply.strip().lower()
        if (choices := attempt.gold.details.get("choices")) and (letter := _LETTER.fullmatch(reply)):
            reply = choices["ab".index(letter[1])].lower()
        return any(phrase in reply for phrase in self.ABSTENTIONS)


class _OfficialF1(LocomoF1):
    ABSTENTIONS = _ENGLISH
    COMMA = ","
    SEMICOLON = ";"

    def official(self) -> Scorer:
        return self

    def _words(self, text: str) -> list[str]:
        return _AND.sub(" ", bare(text)).split()
