"""MemoryAgentBench's conflict resolution: numbered facts, of which a later one overrules an earlier."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from membench_assets.batching import grouped
from membench_assets.benchmarks.base import BenchmarkSpec
from membench_assets.benchmarks.links import link
from membench_assets.benchmarks.sources import OwnFile, Scalar, as_texts
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.records import Record, read_records
from membench_assets.types import Case, Gold, Item, Question

_SOURCE = re.compile(r"factconsolidation_(sh|mh)_(\w+)")
_FACT = re.compile(r"\d+\.\s+(.+)")
_HOPS = {"sh": "single-hop", "mh": "multi-hop"}
_INSTRUCTION = (
    "Answer from the numbered facts alone, even where the real world differs. "
    "Where two facts conflict, the one with the higher number holds. Give only the answer."
)


class _Metadata(Struct):
    source: str
    qa_pair_ids: list[str] | None = None


class _Row(Struct):
    context: str
    questions: list[str]
    answers: list[Scalar | list[Scalar | None]]
    metadata: _Metadata


class MemoryAgentBench(OwnFile):
    """The single-hop and multi-hop rows of one context are one case, so that no split can part them."""

    grouped: bool = True  # a longer context repeats the facts of a shorter one

    def spec(self) -> BenchmarkSpec:
        return BenchmarkSpec(
            "task",
            "substring",
            "fact-match",
            notes=("no evidence is labelled, so scores need a reader, and `oracle` recalls nothing",),
            citation="Hu, Wang and McAuley. "
            "Evaluating Memory in LLM Agents via Incremental Multi-Turn Interactions. ICLR 2026.",
            licence="MIT",
        )

    def sources(self, workspace: Workspace) -> Sequence[Path]:
        path = workspace.path(self.path)
        if not path.is_dir():
            return [path]
        if not (found := sorted(path.glob("Conflict_Resolution*"))):
            raise MembenchError(f"{path} holds no file whose name starts with Conflict_Resolution.")
        if len({file.name.removesuffix(".gz") for file in found}) > 1:
            raise MembenchError(f"Name one file of {path} in `path`: {', '.join(file.name for file in found)}.")
        return found[:1]

    def read(self, path: Path, workspace: Workspace) -> Iterator[tuple[Record, Case]]:
        rows = [(record, record.shaped(_Row)) for record in _records(path)]
        first_with: dict[str, str] = {}
        sizes: set[str] = set()
        for facts, alike in grouped(rows, lambda pair: _facts(*pair)).items():
            hops, size = _source(*alike[0])
            case_id = f"facts-{size}-{hops}" if size in sizes else f"facts-{size}"
            sizes.add(size)
            sharing = {first_with.setdefault(fact.split(maxsplit=1)[1], case_id) for fact in facts}
            asked = [pair for record, row in alike for pair in _questions(record, row)]
            history = tuple(Item(number, fact, "chunk") for number, fact in enumerate(facts))
            links = tuple(link("context", name) for name in sorted(sharing))
            questions, gold = tuple(one for one, _ in asked), tuple(one for _, one in asked)
            yield alike[0][0], Case(case_id, history, questions, gold, links=links)


def _records(path: Path) -> Iterator[Record]:
    if path.suffix.lower() != ".parquet":
        return read_records(path, _Row.__struct_fields__)
    import polars as pl

    try:
        rows = pl.read_parquet(path, glob=False).iter_rows(named=True)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise MembenchError(f"Cannot read {path} as parquet: {error}") from None
    return (Record(row, f"{path}, row {number}") for number, row in enumerate(rows, start=1))


def _source(record: Record, row: _Row) -> tuple[str, str]:
    """The hops and the size that a row is named for."""
    if not (named := _SOURCE.fullmatch(row.metadata.source.strip().lower())):
        raise record.error(
            f"`metadata.source` is {row.metadata.source!r:.60}. "
            "Only conflict resolution is read, whose rows have names like factconsolidation_sh_6k"
        )
    return _HOPS[named[1]], named[2]


def _facts(record: Record, row: _Row) -> tuple[str, ...]:
    """Each with its number, and without the heading above them."""
    _source(record, row)  # a row of another task should be told so, not that it has no facts
    lines = [line.strip() for line in row.context.split("\n") if line.strip()]
    facts = lines if lines and _FACT.fullmatch(lines[0]) else lines[1:]
    if not facts:
        raise record.error("`context` has no numbered facts")
    if strange := next((line for line in facts if not _FACT.fullmatch(line)), None):
        raise record.error(f"`context` has a line that is no numbered fact: {strange!r:.60}")
    return tuple(facts)


def _questions(record: Record, row: _Row) -> Iterator[tuple[Question, Gold]]:
    ids = row.metadata.qa_pair_ids or [f"{row.metadata.source}_no{n}" for n in range(len(row.questions))]
    if not len(ids) == len(row.questions) == len(row.answers):
        raise record.error(f"{len(row.questions)} `questions`, {len(row.answers)} `answers`, {len(ids)} `qa_pair_ids`")
    kind = " ".join(_source(record, row))
    for question_id, text, answers in zip(ids, row.questions, row.answers, strict=True):
        yield Question(question_id, text.strip(), instruction=_INSTRUCTION), Gold(question_id, kind, as_texts(answers))
