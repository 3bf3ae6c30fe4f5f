"""Scores a copy of one repeated word with an odd word among them, by the measures of Chroma's study."""

from rapidfuzz.distance import Levenshtein

from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.types import Status

_COPIES_OF_AN_ATTEMPT = 15


class RepeatedWordsMatch(Scorer):
    METRIC = "similarity"
    NEEDS = "position"
    READS_CUT_OFF = True  # a copy that never stops is the failure under test

    def score(self, attempt: Attempt) -> Scores | Unscored:
        details = attempt.gold.details
        common, odd, position = details["common"], details["odd"], details["position"]
        wanted = [odd if index == position else common for index in range(details["words"])]
        reply = attempt.reply.strip()
        written = reply.split()
        if attempt.answer.status is Status.CUT_OFF and len(written) <= len(wanted):
            return Unscored(Status.CUT_OFF, "the token limit came before the end of the copy")
        if not written or (set(written) - {common, odd} and written.count(common) < _COPIES_OF_AN_ATTEMPT):
            return Unscored(Status.REFUSED, "the reply does not attempt the copy")
        offset = position * (len(common) + 1)
        return {
            "similarity": Levenshtein.normalized_similarity(" ".join(wanted), reply),
            "odd_word_present": float(odd in written),
            "odd_word_in_place": float(f" {reply} ".startswith(f" {odd} ", offset)),
            "word_count_exact": float(len(written) == len(wanted)),
        }
