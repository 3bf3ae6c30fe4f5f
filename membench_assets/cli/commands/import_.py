import re
from os.path import commonprefix
from pathlib import Path

import click

from membench_assets.cli import options


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("more", nargs=-1, type=click.Path(path_type=Path))
@click.option("--benchmark", help="The benchmark of the config that it answers. Needed if there are several.")
@click.option("--name", help="Its name in tables.  [default: from the file's name]")
@click.option("--format", "layout", help="The file's format.  [default: told from its fields]")
@options.columns
@click.option("--model", help="The model that answered. It also chooses among the models of a LoCoMo output.")
@click.option("-k", "--k", type=click.IntRange(1), help="Of a ranking: keep this many items for each question.")
@click.option("--budget-tokens", type=click.IntRange(1), help="Of a ranking: hold each context to this many tokens.")
def command(
    file: Path,
    more: tuple[Path, ...],
    benchmark: str | None,
    name: str | None,
    layout: str | None,
    columns: tuple[str, ...],
    model: str | None,
    k: int | None,
    budget_tokens: int | None,
) -> None:
    """Add answers or a ranking that were made elsewhere.

    The file is checked against the benchmark, and entered under `imports:` in the config. `membench run` then grades
    it. A ranking is JSONL with a `question_id` and a `ranking` of item ids, or a TREC run; the config's readers
    answer from it.

    A run that is saved in several files is named by all of them, by their folder, or by a pattern.
    """
    from membench_assets.adhoc.shorthand import file_stem
    from membench_assets.assets.imports import read_imports
    from membench_assets.cli.files import file_settings, one_benchmark, shown_paths, summarise_import
    from membench_assets.config import check_name
    from membench_assets.config.editing import with_entry
    from membench_assets.config.names import MAX_LENGTH
    from membench_assets.errors import MembenchError
    from membench_assets.progress import say
    from membench_assets.stages.imports import detect_format, holt_grade_files
    from membench_assets.stages.imports.paths import files_at
    from membench_assets.store.files import write_text
    from membench_assets.workflows.loading import load_graph

    graph = load_graph()
    workspace, known = graph.workspace, read_imports(graph.project)
    named = [file, *more]
    for path in named:
        if not files_at(str(path.resolve()), workspace)[0].exists():
            raise click.BadParameter(f"{str(path)!r} does not exist.", param_hint="'FILE'")
    settings = file_settings(graph, one_benchmark(graph, benchmark), named, columns, format=layout, model=model)
    layout = detect_format(settings, workspace)
    beside: dict[str, list[Path]] = {}
    for path in files_at(settings.path, workspace) if layout == "holt" and not settings.columns else ():
        for judge, graded in holt_grade_files(path).items():
            beside.setdefault(judge, []).append(graded)
    grades = {judge: shown_paths(graph, paths) for judge, paths in beside.items()}
    rest = {"format": layout, "model": model, "grades": grades, "recall": {"k": k, "budget_tokens": budget_tokens}}
    settings = file_settings(graph, settings.benchmark, named, columns, **rest)

    stem = commonprefix([file_stem(path.resolve()) for path in named])  # noqa: RUF071
    stem = re.sub(r"(?<=.)\.(run|trec|txt)$", "", stem) if layout == "trec" else stem
    if more or not file.exists():  # what the files' names share, or else their folder's name
        stem = re.sub(r"[\W_\d]*$", "", stem) or file.resolve().parent.name
    name = name or re.sub(r"[^A-Za-z0-9]+", "-", stem)[:MAX_LENGTH].strip("-")
    is_new = known.get(name) != settings
    if is_new:
        try:
            if name in known or name in graph.project.systems:
                raise MembenchError("the config already has it")
            check_name(name, known)
        except MembenchError as error:
            remedy = "Choose another with --name" + (", or edit that entry" if name in known else "")
            raise MembenchError(f"Cannot call the import `{name}`: {error}. {remedy}.") from None

    summary, warnings = summarise_import(graph, settings)
    if is_new:
        write_text(workspace.config.resolve(), with_entry(workspace.config, "imports", name, settings.recipe()))
    click.echo(f"{name}: {summary}.")
    for warning in warnings:
        say(warning)
    say(f"{'Added to' if is_new else 'Already in'} {workspace.config.name}. `membench run` grades it.")
