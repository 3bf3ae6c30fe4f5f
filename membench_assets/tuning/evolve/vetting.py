"""Checks a candidate's source before it runs: that it is Python, and holds no gold."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Sequence

from membench_assets.phrases import plain
from membench_assets.store.files import fingerprint
from membench_assets.systems.retrieval.words import content_words
from membench_assets.tuning.evolve.sides import TuningQuestion
from membench_assets.tuning.evolve.stops import Rejected

MAX_CHARS = 200_000

_SHORT_ANSWERS = 3  # one or two single words or dates can be chance
_YEAR = re.compile(r"\d{4}")
_QUESTION_WORDS = 4
# Honest code for dates and counts spells these out, and they are also many a question's whole answer.
_ORDINARY = frozenset(
    """
    yes true false none unknown mentioned ago last next first second third today yesterday tomorrow time times twice
    hour hours day days week weeks weekend month months year years
    morning evening night spring summer autumn fall winter
    one two three four five six seven eight nine ten eleven twelve couple several
    monday tuesday wednesday thursday friday saturday sunday
    january february march april may june july august september october november december
    """.split()  # noqa: SIM905
)


def program_hash(source: str) -> str:
    """A hash that ignores layout and comments. Raises `Rejected` if the source is not Python."""
    return fingerprint(ast.dump(_parsed(source)))


def check_for_gold(source: str, start: str, questions: Sequence[TuningQuestion]) -> None:
    """Reject a candidate whose strings or comments hold answers or questions that the starting pipeline's did not.

    The message names none of them, since the proposer reads it.
    """
    new, old = _prose(source), _prose(start)

    def added(text: str) -> bool:
        return (phrase := plain(text)) in new and phrase not in old

    if any(len(one.question.text.split()) >= _QUESTION_WORDS and added(one.question.text) for one in questions):
        raise Rejected("gold", "it holds the text of a tuning question")
    gold = {plain(answer) for one in questions for answer in one.gold.answers}
    answers = [content_words(answer) for answer in gold if added(answer)]
    worded = [words for words in answers if any(word not in _ORDINARY and not word.isdigit() for word in words)]
    dated = [words for words in answers if words not in worded and len(words) > 1 and any(map(_YEAR.fullmatch, words))]
    if len(worded) + len(dated) >= _SHORT_ANSWERS or any(len(words) > 1 for words in worded):
        raise Rejected("gold", "it holds gold answers")


def _parsed(source: str) -> ast.Module:
    if len(source) > MAX_CHARS:
        raise Rejected("syntax", f"it is longer than {MAX_CHARS:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, "pipeline.py")
        ast.dump(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Rejected("syntax", f"{type(error).__name__}: {error}") from None
    return tree


def _prose(source: str) -> str:
    """The source's strings and comments, joined by `|` so that no phrase matches across two of them."""
    constants = (node.value for node in ast.walk(_parsed(source)) if isinstance(node, ast.Constant))
    texts = [
        one.decode("latin-1") if isinstance(one, bytes) else one for one in constants if isinstance(one, str | bytes)
    ]
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(source, newline=None).readline))
    except (tokenize.TokenError, SyntaxError) as error:
        raise Rejected("syntax", str(error)) from None
    return "|".join(map(plain, [*texts, *(token.string for token in tokens if token.type == tokenize.COMMENT)]))
