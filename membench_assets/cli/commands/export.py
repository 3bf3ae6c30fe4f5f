from pathlib import Path

import click

from membench_assets.cli import options


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="export")
@click.option(
    "--format",
    "form",
    default="bundle",
    metavar="FORMAT",
    help="bundle (the default), or another tool's answer files: longmemeval, holt, easylocomo or swebench.",
)
@options.split
@click.option("--with-source", is_flag=True, help="Put the code of your own systems in the bundle.")
@click.option(
    "--with-recalled-text",
    is_flag=True,
    help="For `membench restore`, also put in recalls that hold text, which may quote the dataset.",
)
def command(folder: Path, form: str, split: str | None, with_source: bool, with_recalled_text: bool) -> None:
    """Write a bundle to publish, or answers for another tool.

    FOLDER, by default `export`, must be new or empty. A bundle holds the config, locks, ledger, answers, grades,
    trials, manifests and tables, and no dataset. `membench verify` checks it. In the other formats, the ledger
    records held-out answers as a look.
    """
    from membench_assets.progress import say
    from membench_assets.workflows.loading import load_graph

    graph, form = load_graph(), form.lower()
    if form != "bundle":
        if with_source or with_recalled_text:
            what, flag = ("source", "--with-source") if with_source else ("recalls", "--with-recalled-text")
            raise click.UsageError(f"Only a bundle can hold {what}. Leave out {flag} or --format.")
        from membench_assets.workflows.exports import export_answers

        for path in export_answers(graph, form, folder, split):
            click.echo(path)
        return
    if split:
        raise click.UsageError("A bundle holds every split. Leave out --split, or name another --format.")

    from membench_assets.assets.audit import audit
    from membench_assets.workflows.bundle import export_bundle

    found = audit(graph)
    index = export_bundle(graph, found, folder, with_source=with_source, with_recalled_text=with_recalled_text)
    say("Wrote the bundle:")
    click.echo(folder)
    if index.missing:
        say(f"warning: the bundle lists {len(index.missing):,} results as left out, such as {index.missing[0]}.")
    if found.violated:
        say("warning: the audit found a violation, and the bundle's audit.md says so.")
