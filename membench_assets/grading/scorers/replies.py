"""Finds the part of a free-form reply that is the answer."""

import re

_ANNOUNCEMENT = re.compile(
    r"\b(?:answer|(?:best|correct) (?:option|choice))(?:[*_ ]{0,3}:| is\b:?)|答案是?[:\uff1a]|答案是", re.IGNORECASE
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_FENCE = re.compile(r"```[\w+-]*\s*")


def announced(reply: str) -> list[str]:
    """The line that follows each `Answer:` or `answer is`, and what is in each `\\boxed{}`: the last one first."""
    parts = _ANNOUNCEMENT.split(_BOXED.sub(r" Answer: \1\n", reply))[:0:-1]
    lines = (
        re.sub(r"\\text\w*\{([^{}]*)\}", r"\1", part.strip(" \t\r\n*").partition("\n")[0]).strip() for part in parts
    )
    return [line for line in lines if line]


def final_answer(reply: str) -> str:
    """What the reply last announces as its answer, or else its last line."""
    return next(iter(announced(reply)), reply.strip().rpartition("\n")[2])


def code_blocks(reply: str) -> list[str]:
    """The fenced blocks of Markdown, without the indentation of their fences. The last may be left open."""
    blocks: list[list[str]] = []
    margin: str | None = None
    for line in reply.split("\n"):
        indent = line[: len(line) - len(line.lstrip())]
        fence = _FENCE.fullmatch(line, len(indent))
        if margin is None:
            if fence:
                margin = indent
                blocks.append([])
        elif fence and len(indent) <= len(margin):  # one that is indented further is part of the text
            margin = None
        else:
            blocks[-1].append(line.removeprefix(margin))
    return ["\n".join(lines) + "\n" for lines in blocks]
