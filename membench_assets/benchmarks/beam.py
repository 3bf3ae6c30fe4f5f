"""BEAM: conversations of 100K to 10M tokens, with rubrics for ten abilities, and files in its formats."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct

from membench_assets.benchmarks import beam_files
from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.beam_notes import without_notes, without_numbered_notes
from membench_assets.benchmarks.cleaning import Cleaned
from membench_assets.benchmarks.dates import read_date
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.sources import OwnFile, Pinned, Scalar, Sourced, as_text
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.store.download import Pin
from membench_assets.store.records import Record
from membench_assets.types import Case, Gold, Item, Question

_RELEASE = "https://huggingface.co/datasets/Mohammadta/BEAM/resolve/3205395e897e7318c7b094ef4e6047b9b82dbb03"
_RELEASE_10M = "https://huggingface.co/datasets/Mohammadta/BEAM-10M/resolve/9b2096193fe74e2837e4713e483351e19817773c"


class _Message(Struct):
    role: str
    content: Scalar | None
    id: int
    index: Any = None
    time_anchor: str | None = None


class _Batch(Struct):
    turns: list[list[_Message]]
    time_anchor: str | None = None


class _Probe(Struct):
    question: str
    rubric: list[str]
    source_chat_ids: Any = None
    # The reference answer's name depends on the ability.
    answer: Scalar | None = None
    ideal_answer: str | None = None
    ideal_response: str | None = None
    ideal_summary: str | None = None
    expected_compliance: str | None = None

    @property
    def reference(self) -> str:
        others = (self.ideal_answer, self.ideal_response, self.ideal_summary, self.expected_compliance)
        return as_text(self.answer) or next((text.strip() for text in others if text), "")


class _Conversation(Struct):
    conversation_id: Scalar
    chat: list[Any]
    probing_questions: dict[str, list[_Probe]]


def _batches(chat: list[Any], record: Record) -> Iterator[_Batch]:
    """Read a chat's batches: flat lists in parquet, messages under `turns` in folders, and under plans in 10M."""
    for entry in chat:
        if isinstance(entry, dict) and entry and all(key.startswith("plan-") for key in entry):
            for plan in sorted(entry, key=beam_files.natural_order):
                yield from _batches(Record(entry, record.place).shaped(list[Any], plan) if entry[plan] else [], record)
        elif isinstance(entry, dict):
            yield Record(entry, f"{record.place}: chat").shaped(_Batch)
        else:
            yield _Batch([Record({"chat": entry}, record.place).shaped(list[_Message], "chat")])


def _text(message: _Message, place: str, left_out: LeftOut, *, cleans_fully: bool) -> str:
    content = "" if message.content is None else str(message.content)
    text = without_notes(content, as_text(message.index)).strip()
    if not cleans_fully and (earlier := without_numbered_notes(content).strip()) != text:
        left_out.count("messages that keep a generator's note until you set `cleaning: 2`", place)
        return earlier
    if not text:
        left_out.empty_item(place)
    return text


def _history(
    chat: list[Any], record: Record, left_out: LeftOut, *, cleans_fully: bool
) -> tuple[tuple[Item, ...], dict[str, list[int]]]:
    """The messages in the order of the chat, with each batch as a session, and their positions by id."""
    items: list[Item] = []
    positions: dict[str, list[int]] = {}
    date = None
    for session, batch in enumerate(_batches(chat, record)):
        messages = [message for turn in batch.turns for message in turn]
        if anchor := next((message.time_anchor for message in messages if message.time_anchor), batch.time_anchor):
            try:
                date = read_date(anchor, record, f"time_anchor of batch {session + 1}")
            except MembenchError as error:  # a model wrote the anchors, and a user cannot fix a pinned file
                say(f"warning: {error} The batch keeps the date of the one before.")
        for message in messages:
            if text := _text(message, f"{record.place}: message {message.id}", left_out, cleans_fully=cleans_fully):
                positions.setdefault(str(message.id), []).append(len(items))
                items.append(Item(len(items), text, session=session, role=message.role.strip().lower(), date=date))
    if not items:
        raise record.error("`chat` has no messages")
    return tuple(items), positions


def _gold(question_id: str, ability: str, probe: _Probe, positions: Mapping[str, list[int]]) -> Gold:
    cited: set[str] = set()
    pending = [probe.source_chat_ids]
    while pending:  # lists and objects of ids, nested in several ways
        value = pending.pop()
        if isinstance(value, dict | list | tuple):
            pending.extend(value.values() if isinstance(value, dict) else value)
        elif value is not None:
            cited.add(as_text(value))
    # An id that several messages have does not say which of them is meant.
    found = {name: positions[name][0] for name in cited if len(positions.get(name, ())) == 1}
    return Gold(
        question_id,
        ability,
        answers=(probe.reference,) if probe.reference else (),
        rubric=tuple(nugget.strip() for nugget in probe.rubric),
        evidence=tuple(sorted(found.values())),
        unresolved_evidence=tuple(sorted(cited - found.keys())),
        abstention=ability == "abstention",
    )


class Beam(Cleaned, Sourced):
    OPERATIONAL = Sourced.OPERATIONAL | {"kendall_tau"}  # it enters the grades' recipe, through the spec

    kendall_tau: bool = False  #: judges also give `official_score`, at one call for each line of an event ordering

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec(
            "assistant", "qa", "beam", protocol_options={"kendall_tau": True} if self.kendall_tau else {}
        )

    def dataset_recipe(self) -> dict[str, Any]:
        return super().dataset_recipe() | self.implied_settings()

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        left_out = LeftOut()
        for record in beam_files.conversations(path):
            conversation = record.shaped(_Conversation)
            case_id = as_text(conversation.conversation_id)
            history, positions = _history(conversation.chat, record, left_out, cleans_fully=self.cleans_fully)
            questions, golds = [], []
            for ability, probes in conversation.probing_questions.items():
                for index, probe in enumerate(probes):
                    questions.append(Question(f"{case_id}-{ability}-{index}", probe.question.strip()))
                    golds.append(_gold(questions[-1].id, ability, probe, positions))
            yield record, Case(case_id, history, tuple(questions), tuple(golds))
        left_out.warn(path)


class BeamFiles(OwnFile, Beam):
    def sources(self, workspace: Workspace) -> Sequence[Path]:
        return beam_files.sources_in(workspace.path(self.path))

    def files(self, workspace: Workspace) -> Sequence[Path]:
        return [file for source in self.sources(workspace) for file in beam_files.files_of(source)]


class _PinnedBeam(Pinned, Beam):
    def spec(self) -> BenchmarkSpec:
        return replace(
            super().spec(),
            citation="Tavakoli, Salemi, Ye, Abdalla, Zamani and Mitchell. Beyond a Million Tokens: "
            "Benchmarking and Enhancing Long-Term Memory in LLMs. arXiv:2510.27246, 2025.",
            licence="CC BY-SA 4.0",
        )


def _pins(name: str, *shards: tuple[int, str], release: str = _RELEASE) -> tuple[Pin, ...]:
    """The parquet files of one size of BEAM, from the bytes and sha256 of each."""
    files = {f"{name}-{number:05}-of-{len(shards):05}.parquet": shard for number, shard in enumerate(shards)}
    return tuple(Pin(f"{release}/data/{file}", sha256, f"beam/{file}", size) for file, (size, sha256) in files.items())


class Beam100K(_PinnedBeam):
    PINS = _pins("100K", (5_429_768, "c0519be25907005ba873c927c50877471d550873039d96c041554d0075a78ace"))


class Beam500K(_PinnedBeam):
    PINS = _pins("500K", (33_956_263, "af05921c979355038e1761b7cde3d2dd713200dd3071b278de0200f6c7f30122"))


class Beam1M(_PinnedBeam):
    PINS = _pins("1M", (66_156_374, "41b5acbbb55a586b1305514ef9d9fb03365d9b3331b598a1c2dd7603d93ef533"))


class Beam10M(_PinnedBeam):
    PINS = _pins(
        "10M",
        (153_844_664, "31d96fd47ec56221d202e68792f26c00e49467dd4b36ee105c36ebd19ef78ad5"),
        (189_980_875, "a4f13fe25af51d57405ae41008689c31d1421377f3efde56a024b441deb2ee65"),
        release=_RELEASE_10M,
    )
