"""A needle, the question that it answers, and the distractors that only seem to answer it."""

from importlib.resources import files
from typing import Annotated, Any, Self

import yaml
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from membench_assets.config import Names, Settings
from membench_assets.phrases import mentions, plain

MAX_DISTRACTORS = 12
_WORDS_OF_A_SHORT_ANSWER = 4

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]


def _one_or_more(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


class Distractor(Settings):
    text: Text  #: the statement, which may stand alone
    answer: Text | None = None  #: the words that show that a reply chose it; by default the text

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else data

    @property
    def phrase(self) -> str:
        return self.answer or self.text


class NeedlePair(Settings):
    id: str = Field(pattern=r"^[\w-]{1,64}$")  #: becomes the question type
    question: Text  #: the question and its gold
    answer: Text  #: the question and its gold
    needle: Text | None = None  #: the text to hide; by default the answer
    # A short answer has at most four words and is not in the question.
    #: phrases, any of which makes a reply right; by default a short answer
    match: Annotated[tuple[Text, ...], BeforeValidator(_one_or_more)] | None = None
    #: up to 12 statements that only seem to answer
    distractors: tuple[Distractor, ...] = Field(default=(), max_length=MAX_DISTRACTORS)
    exclude: Names = ()  #: leave out documents whose names start like this

    @property
    def text(self) -> str:
        """What is hidden in the haystack."""
        return self.needle or self.answer

    @property
    def phrases(self) -> tuple[str, ...]:
        """A reply that holds any of these is right. With none, only a judge can tell."""
        if self.match is not None:
            return self.match
        short = 0 < len(plain(self.answer).split()) <= _WORDS_OF_A_SHORT_ANSWER
        return (self.answer,) if short and not mentions(self.question, self.answer) else ()

    @model_validator(mode="after")
    def _one_right_answer(self) -> Self:
        for phrase in self.phrases:
            if plain(phrase).isspace():
                raise ValueError(f"`match` compares words and numbers, and `{phrase}` has none")
            if mentions(self.question, phrase):
                raise ValueError(f"the question holds `{phrase}`, so a reply that only repeats it would pass")
        for number, distractor in enumerate(self.distractors, start=1):
            if any(mentions(distractor.text, fact) for fact in (self.text, *self.phrases)):
                raise ValueError(f"distractor {number} states the needle's fact, which must occur only once")
            if any(mentions(right, distractor.phrase) for right in (self.text, self.question, self.answer)):
                raise ValueError(f"distractor {number}'s answer `{distractor.phrase}` would also fit a right reply")
        return self


def built_in_pairs(kind: str) -> list[NeedlePair]:
    """The pairs that come with a kind of haystack."""
    by_kind = yaml.safe_load(files(__package__).joinpath("pairs.yaml").read_bytes())
    return [NeedlePair.model_validate(pair) for pair in by_kind.get(kind, ())]
