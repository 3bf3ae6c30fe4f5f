"""The page of commands, from the same declarations as `--help`."""

import inspect
import re
from collections.abc import Iterator

import click

from membench_assets.cli import main
from membench_assets.cli.groups import GROUPS

_HEAD = """\
# Commands

<!-- `make docs` generates this page from the command line's own help. -->

Commands work on the project in the current folder, or in `MEMBENCH_PROJECT`. Each takes `--help`, and
`membench --version` prints the version."""


def render() -> str:
    parent = click.Context(main, info_name="membench")
    index = [
        f"- **{task}:** {', '.join(f'[`{name}`](#membench-{name})' for name in names)}"
        for task, names in GROUPS.items()
    ]
    blocks = [_HEAD, "\n".join(index)]
    for task, names in GROUPS.items():
        blocks.append(f"## {task}")
        for name in names:
            command = main.get_command(parent, name)
            assert command, f"there is no `membench {name}`"
            blocks += _section(click.Context(command, parent, name, help_option_names=[]))
    return "\n\n".join(blocks) + "\n"


def _section(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"### `{context.command_path}`"
    yield _verbatim(" ".join([context.command_path, *command.collect_usage_pieces(context)]))
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        # Click leaves the lines of a paragraph alone if it starts with a backspace.
        yield _verbatim(paragraph[2:]) if paragraph.startswith("\b") else _prose(paragraph)
    options = (one for one in command.params if isinstance(one, click.Option))
    if records := [record for one in options if (record := one.get_help_record(context))]:
        yield "\n".join(f"- `{flag}`: {_prose(meaning)}" for flag, meaning in records)


def _verbatim(text: str) -> str:
    return f"```text\n{text}\n```"


def _prose(text: str) -> str:
    """On one line, with flags as code, and with nothing outside code that Markdown would read as a tag."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"(?<![\w-])--[a-z-]+", r"`\g<0>`", part).replace("<", r"\<") for part in parts[::2]]
    return "`".join(parts)
