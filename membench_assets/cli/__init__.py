"""The command line. Each file in `commands/` is a command, imported only when it is called or listed."""

import atexit
import gc
import importlib
import pkgutil
from typing import Any

import click

from membench_assets.cli import commands
from membench_assets.cli.groups import GROUPS
from membench_assets.errors import MembenchError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-").rstrip("-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.replace("_", "-").rstrip("-") == cmd_name:  # `import_.py` is `import`
                command: click.Command = importlib.import_module(f"{commands.__name__}.{module.name}").command
                command.name = cmd_name
                return command
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))  # so that every group has the same columns
        for task, names in GROUPS.items():
            found = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), one.get_short_help_str(120)) for name, one in found.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except MembenchError as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            from membench_assets.store.faults import full_disk

            if (full := full_disk(error)) or isinstance(error, OSError):
                raise click.ClickException(str(full or error)) from None
            raise
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Every reply so far is kept; run again to go on.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="membench")
def main() -> None:
    """Memory and long-context benchmarks as reproducible Dagster assets.

    Commands work on the project in the current folder, or in MEMBENCH_PROJECT. Start one with `membench init`.
    """
    # Imports make a million objects that live to the end, which the collector would walk again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
