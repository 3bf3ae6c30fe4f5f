"""Splits text into the words that keyword search and embedding work with."""

import re

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese mark no words, so each character counts as one
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")

_GIST_WORDS = 32
_GISTS = 4

# English words that say nothing of a topic, and the halves of their contractions.
STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any are aren as at be because been before being below
    between both but by can could couldn d did didn do does doesn doing don down during each few for from further
    had hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m me more most my myself no nor not now of off on once only or other our ours ourselves out over
    own re really s same she should shouldn so some such t than that the their theirs them themselves then there
    these they this those through to too under until up us ve very was wasn we were weren what when where which
    while who whom why will with would wouldn you your yours yourself yourselves
    """.split()  # noqa: SIM905
)


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in STOP_WORDS]


def gists(text: str) -> list[str]:
    """A text's distinct content words, in a few short pieces: far fewer tokens to embed, and much the same meaning."""
    words = list(dict.fromkeys(content_words(text)))[: _GISTS * _GIST_WORDS]
    return [" ".join(words[start : start + _GIST_WORDS]) for start in range(0, len(words) or 1, _GIST_WORDS)]
