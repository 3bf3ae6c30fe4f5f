import csv
import io

import pytest
from markdown_it import MarkdownIt

from membench_assets.reporting.text import Table, to_csv, to_markdown, to_terminal

ODD = [
    "a | b",
    "<img src=x> &amp; <!-- c -->",
    "[link](http://example.com) ![i](x)",
    "**bold** _it_ `code` ~~gone~~ snake_case \\",
    "- item",
    "[ref]: /elsewhere",
    "[ref] [x]",
    "1. item",
    "---",
    "    indented",
]


@pytest.mark.parametrize("text", ODD)
def test_markdown_shows_text_as_it_is(text):
    tokens = MarkdownIt("js-default", {"html": True}).parse(to_markdown(Table(text, [text], [[text]], notes=[text])))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in parts] for parts in inline] == [[("text", text.strip())]] * 4


def test_a_spreadsheet_gets_no_formula_and_no_broken_row():
    cells = ["=1+1", " @x", "+1", "-2", "\tz", 'a,"b"\r\nc', "lone\rreturn", -0.5, ("=a", "b"), None]
    [_, row] = csv.reader(io.StringIO(to_csv(["h"], [cells]), newline=""))
    assert row == ["'=1+1", "' @x", "'+1", "'-2", "'\tz", 'a,"b"\nc', "lone\rreturn", "-0.5", "'=a; b", ""]


def test_the_terminal_gets_no_control_characters_and_wide_tables_wrap():
    shown = to_terminal(Table("t", ["key", *["column" * 5] * 6], [["\x1b[2Jrow\nname", *"123456"]]))
    assert "\x1b" not in shown
    assert shown.count("[2Jrow name") == 2
    assert max(map(len, shown.splitlines())) <= 118
