"""Turns results that were made elsewhere into answers and grades, one for every question of the benchmark."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from msgspec import Struct

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.grading.base import Unscored, scored, unscored
from membench_assets.stages.imports.grade_columns import grade_under
from membench_assets.stages.imports.layouts import COLUMNS, LAYOUTS, holt_grades, recognise
from membench_assets.stages.imports.left_out import (
    files_without_rows,
    grades_without_answers,
    other_texts,
    unread_grades,
)
from membench_assets.stages.imports.nested import row_fields
from membench_assets.stages.imports.paths import files_at
from membench_assets.stages.imports.questions import QuestionFinder
from membench_assets.stages.imports.ranking_files import is_trec_run
from membench_assets.stages.imports.rows import ImportedRow, check_matched, files_named, unmatched_warning
from membench_assets.stages.imports.settings import PUBLISHED, RANKINGS, Format, Import
from membench_assets.store.records import Record, read_records
from membench_assets.types import Answer, CaseEntry, Gold, Grade, Status

__all__ = ["VERSION", "Import", "Imported", "Published", "detect_format", "holt_grade_files", "import_answers"]

VERSION = 1


class Published(Struct, frozen=True):
    """The grades that came with the answers."""

    judge: str
    model: str | None
    metric: str
    grades: list[Grade]


@dataclass(frozen=True)
class Imported:
    answers: list[Answer]
    published: list[Published]
    unmatched: list[str]  # the places of rows that name no question of the benchmark
    left_out: Sequence[str] = ()  # a sentence on each other thing in the files that is not imported

    def warning(self) -> str | None:
        return "\n".join(filter(None, (unmatched_warning(self.unmatched), *self.left_out))) or None


def detect_format(settings: Import, workspace: Workspace) -> Format:
    if settings.is_ranking:
        return settings.format or "ranking"
    if settings.is_table:
        return "table"
    paths = files_at(settings.path, workspace)
    try:
        return _format_of_records(paths, settings)
    except MembenchError:
        if paths[0].is_file() and is_trec_run(paths[0]):  # which is neither JSON nor a table
            return "trec"
        raise


def _format_of_records(paths: Sequence[Path], settings: Import) -> Format:
    first = next(_records(paths, settings), None)
    if first is None:
        raise MembenchError(f"{files_named(paths)} has no rows.")
    if layout := settings.format or recognise(first):
        return layout
    raise first.error(
        f"the fields {', '.join(row_fields(first)):.300} fit no known format. Say which hold the question's id and "
        "the answer: `--column id=NAME --column answer=NAME`, or `columns:` in the config. With no id, name the text "
        "as `question`; name any verdict as `grade`. "
        "For ranked ids, write `ranking` in place of `answer`. A TREC run has no header, quotes or commas."
    )


def holt_grade_files(answers: Path) -> dict[str, Path]:
    """Find Holt's grade files, by judge: those of `X.jsonl` are beside it, as `X.graded-<judge>.jsonl`."""
    pattern = re.compile(re.escape(answers.name.rpartition(".jsonl")[0]) + r"\.graded-(.+)\.jsonl(\.gz)?")
    return {found[1]: path for path in sorted(answers.parent.iterdir()) if (found := pattern.fullmatch(path.name))}


def import_answers(
    settings: Import, workspace: Workspace, cases: Sequence[CaseEntry], gold: Sequence[Gold]
) -> Imported:
    """`cases` and `gold` are the whole dataset's. A question that the file does not answer is `missing`."""
    paths, questions = files_at(settings.path, workspace), QuestionFinder(cases, gold)
    source = files_named(paths)
    if (layout := detect_format(settings, workspace)) in RANKINGS:
        raise MembenchError(f"{source} holds a ranking, not answers. Under `imports:`, give it `format: {layout}`.")
    read = list(LAYOUTS[layout](_records(paths, settings), questions, settings))
    if column := settings.columns and settings.columns.grade:
        read = [replace(row, grade=grade_under(row.record, column)) if row.question_id else row for row in read]
    rows, unmatched = _by_question(read, source, settings)
    answers = [_answer(one, rows.get(one.question_id)) for one in gold]
    left_out = [*files_without_rows(paths, read), *unread_grades(list(rows.values()), layout, settings, source)]
    left_out += other_texts(rows.values(), questions, settings)

    graded = {} if settings.grades else {PUBLISHED: rows}
    for judge, written in settings.grades.items():
        files = files_at(written, workspace)
        its_rows = holt_grades(chain.from_iterable(map(read_records, files)), questions)
        graded[f"{PUBLISHED}-{judge}"], strays = _by_question(its_rows, files_named(files), settings)
        left_out += filter(None, [unmatched_warning(strays)])
    left_out += grades_without_answers((row for own in graded.values() for row in own.values()), answers)
    published = (_published(judge, its_rows, gold, answers) for judge, its_rows in graded.items())
    return Imported(answers, [one for one in published if one], unmatched, left_out)


def _records(paths: Sequence[Path], settings: Import) -> Iterator[Record]:
    named = list(settings.columns.recipe().values()) if settings.columns else []
    for path in paths:
        if path.is_dir():
            raise MembenchError(f"{path} holds no JSON, JSONL, CSV or TSV file. For those below it, write a pattern.")
        yield from read_records(path, named if settings.is_table else [*COLUMNS, *named])


def _by_question(rows: Iterable[ImportedRow], path: str, settings: Import) -> tuple[dict[str, ImportedRow], list[str]]:
    found: dict[str, ImportedRow] = {}
    unmatched = []
    for row in rows:
        if row.question_id is None:
            unmatched.append(row.record.place)
            continue
        earlier = found.setdefault(row.question_id, row)
        if earlier.is_blank:  # a failed call, which this row replaces
            found[row.question_id] = row
        elif not row.is_blank and (earlier.answer, earlier.grade) != (row.answer, row.grade):
            raise row.record.error(f"{row.question_id} has another answer or grade at {earlier.record.place}; keep one")
    check_matched(path, settings.benchmark, matched=bool(found), unmatched=unmatched)
    return found, unmatched


def _answer(gold: Gold, row: ImportedRow | None) -> Answer:
    if row is None or row.answer is None or row.is_blank:
        return Answer(gold.question_id, None, None, Status.MISSING)
    return Answer(gold.question_id, row.answer, row.prompt_chars, Status.OK)


def _published(
    judge: str, rows: Mapping[str, ImportedRow], gold: Sequence[Gold], answers: Sequence[Answer]
) -> Published | None:
    by_question = {question: row.grade for question, row in rows.items() if row.grade}
    if not by_question:
        return None
    first = next(iter(by_question.values()))
    metric = next(iter(first.scores))
    grades = []
    for one, answer in zip(gold, answers, strict=True):
        given = by_question.get(one.question_id)
        if given and metric in given.scores and answer.status is Status.OK:
            grades.append(
                scored(one, given.scores, metric, label=given.label, nuggets=given.nuggets, votes=given.votes)
            )
        else:
            grades.append(unscored(one, Unscored(Status.MISSING, "the file has no graded answer")))
    return Published(judge, first.model, metric, grades)
