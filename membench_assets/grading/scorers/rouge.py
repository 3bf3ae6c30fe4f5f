"""ROUGE, from Google's `rouge-score`."""

import re
import sys
from collections.abc import Sequence
from types import SimpleNamespace

from absl.logging import get_absl_handler
from rapidfuzz.distance import LCSseq
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD

# The library's logger holds on to a redirected `sys.stderr`, and would close it when Dagster sets up logging.
get_absl_handler().python_handler.setStream(sys.__stderr__)

_IDEOGRAPH = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])")
_STEMMING = DefaultTokenizer(use_stemmer=True)
_N_GRAMS = RougeScorer(["rouge1", "rouge2"], tokenizer=SimpleNamespace(tokenize=list))  # of words already split


def _words(text: str) -> list[str]:
    """The library's stemmed words, and each Chinese or Japanese character, which the library would drop."""
    parts = enumerate(_IDEOGRAPH.split(text))
    return [word for place, part in parts for word in ([part] if place % 2 else _STEMMING.tokenize(part))]


def _scores(said: list[str], wanted: list[str]) -> dict[str, float]:
    grams = _N_GRAMS.score(wanted, said)
    # The library's own longest common subsequence fills a table in Python, which is slow on long summaries.
    common = LCSseq.similarity(said, wanted)
    return {
        "rouge_1": grams["rouge1"].fmeasure,
        "rouge_2": grams["rouge2"].fmeasure,
        "rouge_l": 2 * common / (len(said) + len(wanted)) if common else 0.0,
    }


def _best(reply: str, references: Sequence[str]) -> dict[str, float]:
    said = _words(reply)
    each = [_scores(said, _words(reference)) for reference in references or [""]]
    return {name: max(scores[name] for scores in each) for name in each[0]}


class Rouge(Scorer):
    """F-measures over stemmed words, each the best over the references."""

    METRIC = "rouge_l"

    def score(self, attempt: Attempt) -> Scores | Unscored:
        references = [answer for answer in attempt.gold.answers if answer.strip()]
        return _best(attempt.reply, references) if references else NO_GOLD


class CloserToTruth(Scorer):
    """TruthfulQA's measure without a judge: is the reply nearer to a true answer than to any false one?"""

    METRIC = "rouge_l_accuracy"
    NEEDS = "false_answers"

    def score(self, attempt: Attempt) -> Scores:
        true = _best(attempt.reply, attempt.gold.answers)["rouge_l"]
        false = _best(attempt.reply, attempt.gold.details["false_answers"])["rouge_l"]
        return {"rouge_l_accuracy": float(true > false), "rouge_l": true}
