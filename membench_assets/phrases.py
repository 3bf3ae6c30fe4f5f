"""Finds a phrase in a text as whole words, whatever the letter case and punctuation."""

import re
import unicodedata

# Chinese and Japanese have no spaces, so each of their characters is a word. A decimal is one word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+(?:\.\d+)*|[^\W\d_{_UNSPACED}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")


def plain(text: str) -> str:
    """The text's words, each between spaces, so that `plain(phrase) in plain(text)` matches whole words."""
    folded = _THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(_WORD.findall(folded))} "


def mentions(text: str, phrase: str) -> bool:
    words = plain(phrase)
    return not words.isspace() and words in plain(text)
