from collections.abc import Iterable
from pathlib import Path

import click

from membench_assets.types import CaseEntry, Question, Split


def _question_row(case: CaseEntry, question: Question) -> dict[str, object]:
    extras = {name: getattr(question, name) for name in ("instruction", "follow_ups", "date")}
    prefix = case.prefix_of(question)
    extras |= {"after": prefix.items - 1, "forgets": prefix.forgets} if case.prefixes else {}
    extras |= {"user": question.user} if question.user else {}
    return {"case_id": case.id, "question_id": question.id, "question": question.text, **extras}


@click.command()
@click.argument("benchmark")
@click.option(
    "--split",
    type=click.Choice(["tuning", "heldout", "all"], case_sensitive=False),
    help="The ledger records `heldout` as a look.  [default: the one that is not held out]",
)
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write.  [default: extracted/BENCHMARK/SPLIT]",
)
def command(benchmark: str, split: Split | None, output_dir: Path | None) -> None:
    """Write a benchmark's histories and questions as JSONL, with no gold.

    `histories.jsonl` has each item with its `case_id`. `questions.jsonl` has `case_id`, `question_id`, `question`,
    `instruction`, `follow_ups` and `date`, and on a timeline `after`, `forgets` and `user`. `forgets.jsonl` has the
    `case_id`, `after` and `items` of what is to be forgotten.
    """
    from msgspec.structs import asdict

    from membench_assets.config import slug
    from membench_assets.defs import materialize
    from membench_assets.errors import raise_if_any
    from membench_assets.store.files import write_rows
    from membench_assets.workflows.loading import load_graph
    from membench_assets.workflows.refresh import refresh
    from membench_assets.workflows.viewing import chosen_benchmarks

    graph = load_graph()
    chosen_benchmarks(graph, [benchmark])
    split = split or graph.project.open_split(benchmark)
    if split not in (splits := graph.project.splits(benchmark)) or split is None:
        raise click.ClickException(f"For `{benchmark}`, choose {' or '.join(f'`--split {one}`' for one in splits)}.")
    questions = graph.questions(benchmark, split)
    raise_if_any(refresh(graph, materialize, targets=[questions]))
    shown = questions.gate.show(questions.read(), "extract")
    folder = output_dir or Path("extracted", slug(benchmark), split)
    items = ({"case_id": case.id, **item.fields()} for case in shown.cases for item in shown.history(case))
    asked = (_question_row(case, question) for case, question in shown.questions())
    files: dict[str, Iterable[object]] = {"histories.jsonl": items, "questions.jsonl": asked}
    if forgets := [{"case_id": case.id, **asdict(event)} for case in shown.cases for event in case.forgets]:
        files["forgets.jsonl"] = forgets
    for name, rows in files.items():
        write_rows(folder / name, rows)
        click.echo(folder / name)
