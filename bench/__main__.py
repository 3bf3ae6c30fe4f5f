"""Runs the benchmarks, and prints and saves each figure as soon as it is measured."""

import compileall
import importlib
import json
import os
import subprocess
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import click

import membench_assets
from bench.measuring import HOME

NAMES = (
    "whole-run",
    "two-endpoints",
    "startup",
    "recall-edit",
    "ingest",
    "hybrid2",
    "scaling",
    "kills",
    "tuning",
    "workers",
    "timeline",
    "daily",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--quick", is_flag=True, help="Tiny sizes, to try the benchmarks themselves. The figures mean nothing.")
def main(names: tuple[str, ...], quick: bool) -> None:
    """Measure these benchmarks, or all. A missed target is reported; only a benchmark that breaks exits with 1."""
    if len(names) == 1:
        _measure(names[0], quick)
        return
    # A process for each, so that one that breaks or loads a model does not touch the next.
    command = [sys.executable, "-m", "bench", *(["--quick"] if quick else [])]
    if broken := [name for name in names or NAMES if subprocess.run([*command, name]).returncode]:
        raise click.ClickException(f"These did not finish: {', '.join(broken)}.")


def _measure(name: str, quick: bool) -> None:
    # The scratch projects must not reach a real project's storage, or send its key to the loopback server.
    for variable in ("MEMBENCH_PROJECT", "MEMBENCH_ENV", "MEMBENCH_CACHE_URL", "DAGSTER_HOME", "OPENAI_API_KEY"):
        os.environ.pop(variable, None)
    compileall.compile_dir(Path(membench_assets.__file__).parent, quiet=1)  # as pip has done for the references
    HOME.mkdir(parents=True, exist_ok=True)
    load = round(os.getloadavg()[0], 2)
    click.echo(f"{name}: {os.cpu_count()} cores, load {load} at the start")
    for figure in importlib.import_module(f"bench.{name.replace('-', '_')}").measure(quick):
        click.echo(f"  {figure.name}: {figure.value:.3g} ({figure.verdict}). {figure.detail}")
        when = datetime.now(UTC).isoformat(timespec="seconds")
        with (HOME / "results.jsonl").open("a") as file:
            print(
                json.dumps({"benchmark": name, **asdict(figure), "quick": quick, "load": load, "at": when}), file=file
            )


main(prog_name="python -m bench")
