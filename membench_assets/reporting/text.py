"""Tables for the terminal, Markdown, CSV and JSON. Text from a dataset or a model stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
from rich.cells import cell_len

WIDTH = 118

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_MARKUP = re.compile(r"[\\`*|~$#]|(?<=\])[(:]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+](?: |-)))(.)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@dataclass(frozen=True)
class Table:
    """Cells as they are shown. The first `keys` columns name a row; a header may have a second line."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1
    notes: Sequence[str] = ()
    remarks: bool = False  # its last column is text of any length, which runs on past the terminal's width
    links: Mapping[str, str] = field(default_factory=dict)  # on a page: the address for a key with this text

    def is_text(self, column: int) -> bool:
        return column < self.keys or (self.remarks and column == len(self.header) - 1)

    def header_lines(self) -> list[Sequence[str]]:
        parts = ([one_line(part) for part in name.partition("\n")[::2]] for name in self.header)
        return [line for line in zip(*parts, strict=True) if any(line)]

    def blocks(self, widths: Sequence[int], room: int) -> list[list[int]]:
        """Its columns in runs that fit the room, each with the key columns again."""
        blocks = [list(range(self.keys))]
        for index in range(self.keys, len(widths)):
            full = sum(widths[shown] for shown in blocks[-1]) + widths[index] > room
            if full and len(blocks[-1]) > self.keys and not self.remarks:
                blocks.append(list(range(self.keys)))
            blocks[-1].append(index)
        return blocks

    def only(self, columns: Sequence[int]) -> "Table":
        header, *rows = ([row[index] for index in columns] for row in (self.header, *self.rows))
        return replace(self, header=header, rows=rows)

    def rows_with_figures(self) -> list[Sequence[str]]:
        return [row for row in self.rows if set(row[self.keys :]) != {"-"}]


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that would steer a terminal."""
    return _CONTROL.sub(" ", text)


def escape_markdown(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text).strip().translate(_ENTITIES))
    return _LIST_MARKER.sub(r"\1\\\2", escaped)


def to_markdown(table: Table, level: int = 3) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(map(escape_markdown, cells)) + " |"

    rule = "|" + "|".join("---" if table.is_text(index) else "--:" for index in range(len(table.header))) + "|"
    header = line(name.replace("\n", ", ") for name in table.header)
    parts = [
        f"{'#' * level} {escape_markdown(table.title)}" if table.title else "",
        "\n".join([header, rule, *map(line, table.rows)]) if table.rows else "",
        "\n".join(f"- {escape_markdown(note)}" for note in table.notes),
    ]
    return "\n\n".join(filter(None, parts))


def to_terminal(table: Table) -> str:
    """Columns that do not fit go on in another block, with the key columns again."""
    top = table.header_lines()
    lines = [*top, *([one_line(cell) for cell in row] for row in table.rows)]
    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    rules = ["-" * width for width in widths]
    lines.insert(len(top), [*rules[:-1], rules[-1][: WIDTH // 4]] if table.remarks else rules)
    blocks = table.blocks([width + 2 for width in widths], WIDTH + 2)

    def padded(line: Sequence[str], index: int) -> str:
        space = " " * (widths[index] - cell_len(line[index]))
        return line[index] + space if table.is_text(index) else space + line[index]

    grids = ["\n".join("  ".join(padded(line, i) for i in block).rstrip() for line in lines) for block in blocks]
    notes = [textwrap.fill(one_line(note), WIDTH, initial_indent="* ", subsequent_indent="  ") for note in table.notes]
    return "\n".join(filter(None, [one_line(table.title), "\n\n".join(grids) if table.rows else "", *notes]))


def render(tables: Iterable[Table], form: str) -> str:
    """Tables as `md`, or else for the terminal."""
    return "\n\n".join(map(to_markdown if form == "md" else to_terminal, tables))


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, tuple | list):
            value = "; ".join(value)
        # A spreadsheet would run it as a formula.
        risky = isinstance(value, str) and (value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in "\t\r")
        return f"'{value}" if risky and value else value

    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerows(map(cell, row) for row in (header, *rows))
    return out.getvalue().replace("\r\n", "\n").removesuffix("\n")


def to_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()
