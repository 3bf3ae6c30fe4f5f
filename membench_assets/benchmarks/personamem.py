"""PersonaMem v1: long chats with one user, and the choice of the reply that suits that user at a point in them."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase
from typing import Literal

from msgspec import Struct

from membench_assets.batching import grouped
from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.left_out import LeftOut
from membench_assets.benchmarks.links import link
from membench_assets.benchmarks.sources import OwnFile, as_text, plain_or_gzipped
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.records import Record, read_records
from membench_assets.types import Case, Gold, Item, Question

_QUESTIONS = re.compile(r"questions(.*)\.[ct]sv(?:\.gz)?", re.IGNORECASE)
_MAX_OPTIONS_CHARS = 1 << 17  # a Python literal takes far more memory than its text
_INSTRUCTION = "Which reply suits this user best?\n{}\nEnd with <final_answer> and that reply's letter in parentheses."


class _Row(Struct):
    persona_id: str
    question_id: str
    question_type: str
    user_question_or_message: str
    correct_answer: str
    all_options: str
    shared_context_id: str
    end_index_in_shared_context: int


class _Message(Struct):
    role: str
    content: str | None


class PersonaMem(OwnFile):
    """`path` is the folder or, to choose among its sizes, one file of questions in it."""

    grouped: Literal[True] = True  # a persona's contexts repeat its sessions

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec(
            "task",
            "personamem",
            None,
            notes=("no evidence is labelled, so scores need a reader, and `oracle` recalls nothing",),
            citation="Jiang, Hao, Cho, Li, Yuan, Chen, Ungar, Taylor and Roth. Know Me, Respond to Me: Benchmarking "
            "LLMs for Dynamic User Profiling and Personalized Responses at Scale. 2025. arXiv:2504.14225.",
            licence="MIT",
        )

    def sources(self, workspace: Workspace) -> Sequence[Path]:
        path = workspace.path(self.path)
        if not path.is_dir():
            return [path]
        found = sorted((file for file in path.iterdir() if _QUESTIONS.fullmatch(file.name)), key=lambda one: one.name)
        if not found:
            raise MembenchError(f"{path} holds no PersonaMem questions, such as questions_32k.csv.")
        if len({file.name.removesuffix(".gz") for file in found}) > 1:
            names = ", ".join(file.name for file in found)
            raise MembenchError(f"{path} holds several sizes of PersonaMem. Name one of these in `path`: {names}.")
        return found[:1]

    def files(self, workspace: Workspace) -> Sequence[Path]:
        [questions] = self.sources(workspace)
        return [questions, _contexts_file(questions)] if questions.exists() else [questions]

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        rows = ((record, record.shaped(_Row)) for record in read_records(path, _Row.__struct_fields__))
        waiting, left_out = grouped(rows, lambda pair: pair[1].shared_context_id), LeftOut()
        contexts = _contexts_file(path)
        for record in read_records(contexts):
            for context_id in record.fields:
                if asked := waiting.pop(context_id, None):
                    yield asked[0][0], _case(context_id, record, asked, left_out)
        for context_id, [(record, _), *_] in waiting.items():
            raise record.error(f"`shared_context_id`: {contexts.name} has no context {context_id!r:.80}")
        left_out.warn(path)


def _contexts_file(questions: Path) -> Path:
    if not (named := _QUESTIONS.fullmatch(questions.name)):
        raise MembenchError(f"{questions}: name PersonaMem's folder, or a file in it such as questions_32k.csv.")
    plain = questions.with_name(f"shared_contexts{named[1]}.jsonl")
    if path := plain_or_gzipped(plain):
        return path
    raise MembenchError(f"{questions} has no {plain.name} beside it.")


def _case(context_id: str, context: Record, asked: Sequence[tuple[Record, _Row]], left_out: LeftOut) -> Case:
    history, held = _history(context.shaped(list[_Message], context_id), context.place, left_out)
    questions, gold = [], []
    for record, row in asked:
        record = Record(record.fields, f"{record.place}: {row.question_id}")
        end = row.end_index_in_shared_context
        if not (seen := held[:end]) or not seen[-1]:
            raise record.error(f"`end_index_in_shared_context` is {end}, so the question comes before any history")
        if end > len(held):
            left_out.count("questions whose `end_index_in_shared_context` is past the context's end", record.place)
        options, letter = _options(row.all_options, record), row.correct_answer.lower().strip("() ")
        lines = {label: f"({label}) {option}" for label, option in zip(ascii_lowercase, options, strict=False)}
        if letter not in lines:
            raise record.error(f"`correct_answer` is {row.correct_answer!r:.40}, which labels none of the options")
        instruction = _INSTRUCTION.format("\n".join(lines.values()))
        questions.append(Question(row.question_id, row.user_question_or_message, None, instruction, after=seen[-1] - 1))
        details = {"options": options, "letter": letter.upper()}
        gold.append(Gold(row.question_id, row.question_type, (lines[letter],), details=details))
    personas = dict.fromkeys(link("context", f"persona {row.persona_id.removesuffix('.0')}") for _, row in asked)
    return Case(context_id, history, tuple(questions), tuple(gold), links=tuple(personas))


def _history(messages: Sequence[_Message], place: str, left_out: LeftOut) -> tuple[tuple[Item, ...], list[int]]:
    """The items, and how many there are up to each message. A `system` message states the persona, and opens a chat."""
    items: list[Item] = []
    held, session = [], 0
    for index, message in enumerate(messages):
        role = message.role.strip().lower()
        if text := as_text(message.content).removeprefix(f"{role.capitalize()}:").strip():
            session += role == "system" and bool(items)
            items.append(Item(len(items), text, session=session, role=role))
        else:
            left_out.empty_item(f"{place}: message {index}")
        held.append(len(items))
    return tuple(items), held


def _options(written: str, record: Record) -> list[str]:
    """Without their labels. The list is JSON in some rows, and a Python literal in others."""
    if len(written) > _MAX_OPTIONS_CHARS:
        raise record.error(f"`all_options` passes the limit of {_MAX_OPTIONS_CHARS:,} characters")
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            options = Record({"all_options": parse(written)}, record.place).shaped(list[str], "all_options")
            break
    else:
        raise record.error("`all_options` is a list neither in JSON nor in Python")
    labels = [option.strip()[:3].lower() for option in options]
    if len(options) < 2 or labels != [f"({letter})" for letter in ascii_lowercase[: len(options)]]:
        raise record.error("`all_options` needs two options or more, which start with (a), (b) and so on")
    return [option.strip()[3:].strip() for option in options]
