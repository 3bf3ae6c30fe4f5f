import json

import pytest
import yaml

from membench_assets.config.editing import with_entry
from membench_assets.errors import MembenchError

ENTRY = {"path": "a: b, #1 é.csv", "model": "2024"}
LINE = "new: {path: 'a: b, #1 é.csv', model: '2024'}"


def edited(folder, text):
    (folder / "membench.yaml").write_bytes(text.encode())
    return with_entry(folder / "membench.yaml", "imports", "new", ENTRY)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1  # one", f"a: 1  # one\nimports:\n  {LINE}\n"),
        ("a: 1\n# judges:\n", f"a: 1\n# judges:\nimports:\n  {LINE}\n"),
        ("a:\r\n  b:\r\n", f"a:\r\n  b:\r\nimports:\r\n  {LINE}\r\n"),
        ("a: |\n  text\n", f"a: |\n  text\nimports:\n  {LINE}\n"),
        ("imports:  # none yet\na: 1\n", f"imports:  # none yet\n  {LINE}\na: 1\n"),
        ("imports: {}\n", f"imports: {{{LINE}}}\n"),
        ("imports: {old: {b: 1}}\n", f"imports: {{old: {{b: 1}}, {LINE}}}\n"),
        (
            "imports:\n    old:\n        b: [1]  # why\n\n# next\na: 1\n",
            f"imports:\n    old:\n        b: [1]  # why\n    {LINE}\n\n# next\na: 1\n",
        ),
    ],
)
def test_comments_and_layout_are_kept(tmp_path, before, after):
    assert edited(tmp_path, before) == after
    assert yaml.safe_load(after)["imports"]["new"] == ENTRY


def test_json_stays_json(tmp_path):
    assert json.loads(edited(tmp_path, '{"a": 1}')) == {"a": 1, "imports": {"new": ENTRY}}


def test_an_edit_that_would_change_something_else_is_left_to_the_user(tmp_path):
    with pytest.raises(MembenchError, match="Add this under `imports:` yourself"):
        edited(tmp_path, "imports: &both\n  old: 1\njudges: *both\n")


def test_a_config_in_utf_16_is_not_edited(tmp_path):
    (tmp_path / "membench.yaml").write_text("a: 1\n", encoding="utf-16")
    with pytest.raises(MembenchError, match="Save the file as UTF-8"):
        with_entry(tmp_path / "membench.yaml", "imports", "new", ENTRY)
