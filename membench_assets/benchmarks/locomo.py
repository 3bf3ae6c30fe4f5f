"""LoCoMo: ten long conversations between two people, and files in its format."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.errata import Errata, WithErrata
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.sources import OwnFile, Pinned, Scalar, as_text, as_texts
from membench_assets.config import Workspace
from membench_assets.store.download import Pin
from membench_assets.store.records import Record, plain_name, read_records
from membench_assets.types import Case, Gold, Item, Question

# The file holds only the numbers, which do not follow the order of the paper.
TYPES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop", "5": "adversarial"}

_NOT_MENTIONED = "Not mentioned"
_NO_ANSWER = "Not mentioned in the conversation"
_HINTS = {
    "temporal": "Work out an approximate date from the dates of the conversation.",
    "adversarial": f'If the conversation does not say, reply "{_NOT_MENTIONED}".',
}
_TYPE_NAMES = TYPES | {plain_name(name): name for name in TYPES.values()}
_SESSION = re.compile(r"session_(\d{1,9})")
_TURN_ID = re.compile(r"D:?0*(\d+):0*(\d+)", re.IGNORECASE)  # also as misspelt: `D:11:26`, `D30:05`


class _DialogueTurn(Struct):
    speaker: str
    dia_id: str
    text: Scalar | None
    blip_caption: str | None = None


class _Qa(Struct):
    question: str
    category: Scalar
    answer: Scalar | list[Scalar | None] | None = None  # of a list, any one is right
    adversarial_answer: Scalar | None = None
    evidence: list[str] | str | None = None


class _Sample(Struct):
    sample_id: Scalar
    conversation: dict[str, Any]
    qa: list[_Qa]


def turn_id(written: str) -> str:
    """A `dia_id` in its usual spelling."""
    found = _TURN_ID.fullmatch(written.strip())
    return f"D{found[1]}:{found[2]}" if found else written.strip()


def _history(conversation: Record, left_out: LeftOut) -> tuple[tuple[Item, ...], dict[str, int]]:
    """The turns in time order, and each one's position by its id. Dates that have no session are left out."""
    sessions = []
    for key, value in conversation.fields.items():
        if (number := _SESSION.fullmatch(key)) and value:
            field = f"{key}_date_time"
            date = read_date(conversation.shaped(str, field), conversation, field)
            sessions.append((date, int(number[1]), conversation.shaped(list[_DialogueTurn], key)))
    if not sessions:
        raise conversation.error("`conversation` has no turns under `session_1`, `session_2` and so on")
    items: list[Item] = []
    positions: dict[str, int] = {}
    for session, (date, _, turns) in enumerate(sorted(sessions, key=lambda session: session[:2])):
        for turn in turns:
            if turn.text is None and not turn.blip_caption:
                left_out.empty_item(f"{conversation.place}: {turn.dia_id}")
                continue
            if positions.setdefault(turn_id(turn.dia_id), len(items)) != len(items):
                raise conversation.error(f"two turns have the `dia_id` {turn.dia_id}")
            text = as_text(turn.text) + (f" [image: {turn.blip_caption.strip()}]" if turn.blip_caption else "")
            items.append(Item(len(items), text, session=session, speaker=turn.speaker.strip(), role="user", date=date))
    return tuple(items), positions


def _evidence(row: _Qa, positions: Mapping[str, int]) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The turns that a row cites, and the citations that name none. One string may hold several."""
    written = row.evidence if isinstance(row.evidence, str) else " ".join(row.evidence or ())
    cited = dict.fromkeys(turn_id(part) for part in re.findall(r"[^\s;,\u3001\uff0c\uff1b]+", written))
    found = sorted(positions[turn] for turn in cited if turn in positions)
    return tuple(found), tuple(turn for turn in cited if turn not in positions)


def _choices(sample_id: str, question: str, trap: str) -> list[str]:
    """The two options of an adversarial question, ordered by a hash as EasyLocomo orders them."""
    digit = hashlib.sha256(f"{sample_id}_{question}".encode()).hexdigest()[0]
    return [_NOT_MENTIONED, trap] if int(digit, 16) % 2 == 0 else [trap, _NOT_MENTIONED]


class Locomo(WithErrata):
    PUBLISHED_ERRATA = Pin(
        "https://raw.githubusercontent.com/dial481/locomo-audit/9493fb4b4af4256ed17a18e8fd0b3cfdeec29539/errors.json",
        "f298ef46263fada20688a1d672be37d4f488c6da3b19343eea55ae5c1b5fe55e",
        "locomo/audit/errors.json",
        150_552,
    )

    #: `choice` offers the trap answer and "Not mentioned" as (a) and (b)
    adversarial: Literal["plain", "choice"] = "plain"
    hints: bool = False  #: add an instruction to temporal and adversarial questions

    def spec(self) -> BenchmarkSpec:
        notes = {
            "hints by question type, which reveal gold": self.hints,
            "adversarial questions as a two-way choice": self.adversarial == "choice",
        }
        return BenchmarkSpec("short_answer", "locomo", "locomo", notes=tuple(note for note, on in notes.items() if on))

    def type_name(self, written: str) -> str:
        return _TYPE_NAMES.get(plain_name(written), written)

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        errata, left_out = self.read_errata(workspace), LeftOut()
        for number, record in enumerate(read_records(path, _Sample.__struct_fields__)):
            sample = record.shaped(_Sample)
            yield record, self._case(sample, number, f"{record.place}: {as_text(sample.sample_id)}", errata, left_out)
        errata.check_all_taken()
        left_out.warn(path)

    def turn_positions(self, workspace: Workspace) -> dict[str, dict[str, int]]:
        """For each case, the position in its history of each `dia_id`."""
        records = (one for path in self.sources(workspace) for one in read_records(path, _Sample.__struct_fields__))
        samples = ((record.shaped(_Sample), record.place) for record in records)
        return {as_text(one.sample_id): _history(Record(one.conversation, at), LeftOut())[1] for one, at in samples}

    def _case(self, sample: _Sample, number: int, place: str, errata: Errata, left_out: LeftOut) -> Case:
        conversation = Record(sample.conversation, place)
        history, positions = _history(conversation, left_out)
        case_id = as_text(sample.sample_id)
        questions, golds = [], []
        for index, row in enumerate(sample.qa):
            question_id, text = f"{case_id}-{index}", row.question.strip()
            kind = self.type_name(as_text(row.category))
            if kind not in TYPES.values():
                raise conversation.error(f"qa[{index}]: `category` is {row.category!r:.40}; expected 1 to 5")
            answers, details = as_texts(row.answer), dict[str, Any]()
            instruction = _HINTS.get(kind, "") if self.hints else ""
            if kind == "adversarial":
                # `adversarial_answer` is the tempting wrong reply. Older copies keep it under `answer`.
                trap = as_text(row.adversarial_answer)
                details["trap"] = trap or next(iter(answers), "")
                answers = answers if trap and answers else (_NO_ANSWER,)
                if self.adversarial == "choice":
                    if not details["trap"]:
                        raise conversation.error(f"qa[{index}]: a two-way choice needs an `adversarial_answer`")
                    details["choices"] = _choices(case_id, row.question, details["trap"])
                    instruction = "Choose one: (a) {} (b) {}".format(*details["choices"])
            elif row.answer is None:
                raise conversation.error(f"qa[{index}] has no `answer`")
            evidence, unresolved = _evidence(row, positions)
            questions.append(Question(question_id, text, instruction=instruction))
            golds.append(
                Gold(
                    question_id,
                    kind,
                    answers=answers,
                    evidence=evidence,
                    unresolved_evidence=unresolved,
                    abstention=kind == "adversarial",
                    headline=kind != "adversarial",
                    erratum=errata.take(text, question_id, f"locomo_{number}_qa{index}"),
                    details=details,
                )
            )
        return Case(case_id, history, tuple(questions), tuple(golds))


class LocomoFile(OwnFile, Locomo):
    pass


class PinnedLocomo(Pinned, Locomo):
    PINS = (
        Pin(
            "https://raw.githubusercontent.com/snap-research/locomo/"
            "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json",
            "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4",
            "locomo/locomo10.json",
            2_805_274,
        ),
    )

    def spec(self) -> BenchmarkSpec:
        audit = " Errata: dial481/locomo-audit." if self.errata is True else ""
        return replace(
            super().spec(),
            citation="Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang. "
            f"Evaluating Very Long-Term Conversational Memory of LLM Agents. ACL 2024.{audit}",
            licence="CC BY-NC 4.0",
        )
