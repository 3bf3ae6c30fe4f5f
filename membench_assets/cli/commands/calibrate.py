from pathlib import Path

import click

from membench_assets.cli import options

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--benchmark", help="The benchmark whose golds are used. Needed if there are several.")
@click.option("--judge", "names", multiple=True, help="A judge to measure. Repeatable.  [default: all]")
@click.option("--wrong", multiple=True, type=_FILE, help="A file of answers that are known to be wrong. Repeatable.")
@click.option("--right", multiple=True, type=_FILE, help="A file of answers that are known to be right. Repeatable.")
@options.columns
@click.option("--sample", type=click.IntRange(1), default=100, show_default=True, help="Answers from each set.")
@click.option(
    "--format", "form", type=click.Choice(options.FORMATS), default="table", show_default=True, help="What to print."
)
@options.max_calls
@options.max_cost
def command(
    benchmark: str | None,
    names: tuple[str, ...],
    wrong: tuple[Path, ...],
    right: tuple[Path, ...],
    columns: tuple[str, ...],
    sample: int,
    form: str,
    max_calls: int | None,
    max_cost: float | None,
) -> None:
    """Measure each judge's false rejects and false accepts.

    It grades answers whose label is known: the golds, the golds of other questions, and any files, in a format that
    `membench import` reads.
    """
    import uuid

    from membench_assets.cli.calibration import error_rate, format_rates
    from membench_assets.cli.files import count_look, file_settings, one_benchmark, whole_dataset
    from membench_assets.errors import MembenchError
    from membench_assets.llm import Cap, ModelClient
    from membench_assets.progress import say
    from membench_assets.registry import unknown
    from membench_assets.reporting.results import LOWER_IS_BETTER
    from membench_assets.stages.calibrate import calibrate, given_answers, other_golds, own_golds
    from membench_assets.stages.imports import import_answers
    from membench_assets.workflows.loading import load_graph

    graph = load_graph()
    benchmark = one_benchmark(graph, benchmark)
    judges = graph.graders.judges[benchmark]
    if strangers := [name for name in names if name not in judges]:
        raise MembenchError(f"--judge: on {benchmark}, {unknown('judge', strangers[0], judges)}")
    judges = {name: judges[name] for name in names or judges if judges[name].protocol.metric not in LOWER_IS_BETTER}
    if not judges:
        raise MembenchError(f"No judge tells right answers from wrong on {benchmark}. Add one under `judges:`.")

    cap = Cap(uuid.uuid4().hex, max_calls, max_cost)
    with whole_dataset(graph, benchmark) as dataset, ModelClient(graph.workspace, cap=cap) as calls:
        sets = [own_golds(dataset), other_golds(dataset)]
        for file, is_right in [*((file, True) for file in right), *((file, False) for file in wrong)]:
            settings = file_settings(graph, benchmark, file, columns)
            imported = import_answers(settings, graph.workspace, dataset.cases, dataset.gold)
            if warning := imported.warning():
                say(warning)
            count_look(graph, benchmark, dataset, file.name, imported.answers)
            sets.append(given_answers(file.name, is_right, dataset, imported.answers))
        found = [(name, calibrate(judge, known, sample, calls)) for name, judge in judges.items() for known in sets]
    rates = [error_rate(benchmark, name, one, dataset.cases) for name, one in found if one.grades]
    if not rates:
        raise MembenchError(f"{benchmark} has no gold answers to calibrate on. Give files with --right or --wrong.")
    click.echo(format_rates(rates, form))
    say(f"Model calls: {calls.spent.calls:,} made, {calls.spent.reused:,} reused.")
    if failures := [failure for _, one in found for failure in one.failures if failure.status.retryable]:
        raise MembenchError(
            f"{len(failures):,} answers got no verdict; run again to retry. The first: {failures[0].error}"
        )
