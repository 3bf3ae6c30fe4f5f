"""Links between cases: what makes one leak into another if a split puts them on different sides."""

import hashlib
import re
import unicodedata
from typing import Literal

from membench_assets.phrases import plain

Kind = Literal["twin", "evidence", "context", "question"]

MEANINGS: dict[str, str] = {
    "twin": "`_abs` twins",
    "evidence": "the same evidence session",
    "context": "the same context",
    "question": "near-duplicate questions",
}

_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a an the i my me you your we our it its s of in on at to for from with by about and or that this "
        "is are was were be been do does did have has had can could would will what which who when where how many much",
    )
)
_MIN_WORDS = 4  # shorter questions that differ in one word are usually different questions
_MAX_WORDS = 30


def link(kind: Kind, key: str) -> str:
    """The link that cases with this key share. It is hashed, so that it is short and holds no text of the dataset."""
    spelling = " ".join(unicodedata.normalize("NFC", key).split())
    return f"{kind}:{hashlib.sha256(spelling.encode()).hexdigest()[:12]}"


def question_links(question: str) -> list[str]:
    """Two questions share a link when their content words are the same, or differ by one added or replaced word.

    Each question is filed under its words, and under its words less each one, so no pairs are compared.
    """
    words = sorted(set(plain(question).split()) - _FILLERS)
    keys = [words] if words else []
    if _MIN_WORDS <= len(words) <= _MAX_WORDS:
        keys += [words[:left_out] + words[left_out + 1 :] for left_out in range(len(words))]
    return [link("question", " ".join(key)) for key in keys]
