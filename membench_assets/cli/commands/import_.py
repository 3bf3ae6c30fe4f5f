import re
from pathlib import Path

import click

from membench_assets.cli import options


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--benchmark", help="The benchmark of the config that it answers. Needed if there are several.")
@click.option("--name", help="Its name in tables.  [default: from the file's name]")
@click.option("--format", "layout", help="The file's layout.  [default: told from its fields]")
@options.columns
@click.option("--model", help="The model that answered. It also chooses among the models of a LoCoMo output.")
def command(
    file: Path, benchmark: str | None, name: str | None, layout: str | None, columns: tuple[str, ...], model: str | None
) -> None:
    """Add answers that were made elsewhere, with any grades, to the config's `imports:`.

    The file is checked against the benchmark first. `membench run` or `membench regrade` then grades it.
    """
    from membench_assets.adhoc.shorthand import file_stem
    from membench_assets.assets.imports import read_imports
    from membench_assets.cli.files import file_settings, one_benchmark, whole_dataset
    from membench_assets.config import check_name
    from membench_assets.config.editing import with_entry
    from membench_assets.config.names import MAX_LENGTH
    from membench_assets.errors import MembenchError
    from membench_assets.progress import say
    from membench_assets.stages.imports import detect_format, holt_grade_files, import_answers
    from membench_assets.store.files import write_text
    from membench_assets.types import Status
    from membench_assets.workflows.loading import load_graph

    graph = load_graph()
    workspace, known = graph.workspace, read_imports(graph.project)
    settings = file_settings(graph, one_benchmark(graph, benchmark), file, columns, format=layout, model=model)
    layout = detect_format(settings, workspace)
    beside = holt_grade_files(file.resolve()) if layout == "holt" else {}
    grades = {judge: workspace.shown(path) for judge, path in beside.items()}
    settings = file_settings(graph, settings.benchmark, file, columns, format=layout, model=model, grades=grades)

    name = name or re.sub(r"[^A-Za-z0-9]+", "-", file_stem(file))[:MAX_LENGTH].strip("-")
    is_new = known.get(name) != settings
    if is_new:
        try:
            if name in known or name in graph.project.systems:
                raise MembenchError("the config already has it")
            check_name(name, known)
        except MembenchError as error:
            raise MembenchError(f"Cannot call the import `{name}`: {error}. Choose another with --name.") from None

    with whole_dataset(graph, settings.benchmark) as dataset:
        imported = import_answers(settings, workspace, dataset.cases, dataset.gold)
    if is_new:
        write_text(workspace.config.resolve(), with_entry(workspace.config, "imports", name, settings.recipe()))

    answered = sum(answer.status is Status.OK for answer in imported.answers)
    graded = ", with grades" if imported.published else ""
    click.echo(
        f"{name}: answers to {answered:,} of the {len(dataset.gold):,} questions of {settings.benchmark}{graded}."
    )
    if warning := imported.warning():
        say(warning)
    say(f"{'Added to' if is_new else 'Already in'} {workspace.config.name}. `membench run` grades it.")
