"""Multiple choice: which option a reply picks."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from membench_assets.grading.base import Attempt, Scorer, Scores
from membench_assets.grading.scorers.replies import announced

_DECORATION = re.compile(r"[*_`${}]")
# A bare `A` or `I` before a word in lower case is more likely English than a choice.
_LETTER = re.compile(r"(?:(?i:option|choice) )?(?:[(\[]([A-Za-z])[)\]]|([a-z])[.)]?$|(?![AI] [a-z])([A-Z])(?![\w'-]))")
_ANOTHER = re.compile(r"[.)]?(?:,| or| and| ?/) ?\(?[A-Z](?![\w'-]| [a-z])")
_LISTING = re.compile(r"\(?A[.)] .*\n+\(?B[.)] ")
_BRACKETED = re.compile(r"\(([A-Z])\)")


def chosen(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the option that the reply picks, by letter or by its whole text. None if it picks none, or two."""
    letters = set(ascii_uppercase[: len(options)])
    lines = reply.strip().split("\n")
    # A reply that opens by going through the options has to announce its pick.
    ends = () if _LISTING.match(reply.strip()) else (lines[-1] if len(lines[-1]) <= 8 else "", lines[0])
    for line in (*announced(reply), *ends):
        text = _DECORATION.sub("", line).strip()
        found = _LETTER.match(text)
        letter = found[found.lastindex or 0].upper() if found else None
        by_text = [ascii_uppercase[place] for place, option in enumerate(options) if _plain(option) == _plain(text)]
        if len(by_text) == 1 and (letter not in letters or len(_plain(text)) > 1):
            return by_text[0]
        if found and letter in letters:
            return None if _ANOTHER.match(text, found.end()) else letter
    named = letters.intersection(_BRACKETED.findall(reply))
    return named.pop() if len(named) == 1 else None


def _plain(text: str) -> str:
    return _DECORATION.sub("", text).strip().strip('."').lower()


class MultipleChoice(Scorer):
    """`parsed` is the share of replies that pick one option. The rest are wrong."""

    METRIC = "accuracy"
    NEEDS = "options"

    def score(self, attempt: Attempt) -> Scores:
        letter = chosen(attempt.reply, attempt.gold.details["options"])
        return {"accuracy": float(letter == attempt.gold.details["letter"]), "parsed": float(letter is not None)}
