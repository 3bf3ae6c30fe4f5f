"""Writes an instruction and examples into a reader's prompt, whose slots and other lines stay as they are."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from membench_assets.templates import fill, slots

_IMPLIED = "Answer the question."  # an optimizer needs something to start from, even where the prompt says nothing


class Demo(NamedTuple):
    context: str
    question: str
    answer: str


class Layout:
    """The instruction is the longest stretch of lines that have no slot."""

    def __init__(self, start: str) -> None:
        self.start = start
        stretches, offset = [], 0
        for has_slot, lines in groupby(start.splitlines(keepends=True), lambda line: bool(slots(line))):
            text = "".join(lines)
            if not has_slot and text.strip():
                stretches.append((offset + len(text) - len(text.lstrip()), text.strip()))
            offset += len(text)
        if stretches:
            at, self.instruction = max(stretches, key=lambda stretch: len(stretch[1]))
            self._before, self._after = start[:at], start[at + len(self.instruction) :]
        else:
            at = start.rfind("\n", 0, start.index("{question}")) + 1
            self.instruction, self._before, self._after = _IMPLIED, start[:at], "\n\n" + start[at:]

    def rewords(self, instruction: str) -> bool:
        # DSPy takes indents and outer quotes off the instruction that it is given.
        return _words(instruction) != _words(self.instruction)

    def template(self, instruction: str, demos: Iterable[Demo] = ()) -> str:
        """The text of a prompt file, exactly as a reader reads it back."""
        text = self._before + _inert(instruction) + self._after if self.rewords(instruction) else self.start
        if examples := [_example(number, demo) for number, demo in enumerate(demos, start=1)]:
            # First, so that every prompt has them as a prefix that a provider can cache.
            text = "\n\n".join([*examples, "The examples end here. Use none of their facts below.", text])
        return text.strip()


def _example(number: int, demo: Demo) -> str:
    lines = [f"Example {number}", demo.context, f"Question: {demo.question}", f"Answer: {demo.answer}"]
    return _inert("\n".join(filter(None, lines)))


def _inert(text: str) -> str:
    """Escape whatever looks like a slot, and normalise line ends as reading a file does."""
    spaced = fill(text, {name: f"{{ {name} }}" for name in slots(text)})
    return spaced.replace("\r\n", "\n").replace("\r", "\n").strip()


def _words(instruction: str) -> list[str]:
    return instruction.strip().strip('"').split()
