"""`membench datasets`."""

import click

from membench_assets.cli import options


@click.command("datasets")
@click.argument("name", required=False)
@options.printed_as("table", "md", "json")
def command(name: str | None, form: str) -> None:
    """List the standard sets, or the configs of the set NAME. Downloads nothing."""
    import json

    from membench_assets.benchmarks import BUILT_IN
    from membench_assets.benchmarks.standard import SETS
    from membench_assets.errors import MembenchError
    from membench_assets.registry import unknown
    from membench_assets.reporting.text import Table, render

    def entry(name: str, config: str | None = None) -> dict[str, str | int | bool | None]:
        declared = SETS[name]
        return {
            "name": f"{name}:{config}" if config else name,
            "repository": declared.source.repo,
            "split": declared.source.split,
            "scorer": declared.task_for(config or declared.default).scorer,
            "configs": 0 if config else len(declared.all_configs),
            "gated": declared.source.gated,
        }

    if name is None:
        entries = [entry(each) for each in SETS]
        notes = ["`membench datasets NAME` lists a set's configs.", f"Also built in: {', '.join(BUILT_IN)}."]
    elif (name := name.lower().partition(":")[0]) in SETS:
        entries = [entry(name, config) for config in SETS[name].all_configs or [""]]
        notes = [f"`{name}` alone is the first of these."] if len(entries) > 1 else []
    else:
        raise MembenchError(unknown("standard set", name, SETS))
    if form == "json":
        click.echo(json.dumps(entries, indent=2))
        return
    rows = [
        [
            str(each["name"]),
            f"{each['repository']}{' (gated)' if each['gated'] else ''}",
            str(each["split"]),
            str(each["scorer"] or "judge only"),
            str(each["configs"] or ""),
        ]
        for each in entries
    ]
    header = ["name", "repository", "split", "scorer", "configs"][: 4 if name else 5]
    click.echo(render([Table("", header, [row[: len(header)] for row in rows], keys=4, notes=notes)], form))
