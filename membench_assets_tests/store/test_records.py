import gzip
import json

import pytest

from membench_assets.errors import MembenchError
from membench_assets.store import records
from membench_assets.store.records import read_records


def read(tmp_path, name, content, columns=()):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_records(tmp_path / name, columns))


@pytest.mark.parametrize("block", range(1, 12))
def test_records_may_be_cut_anywhere_by_the_window(tmp_path, monkeypatch, block):
    monkeypatch.setattr(records, "_BLOCK_CHARS", block)
    rows = [{"text": 'a "b" \\ \u2028 \U0001f600 ]', "n": -1.5e-7, "flags": [True, False, None]}] * 3
    found = read(tmp_path, "a.json", json.dumps(rows, indent=1))
    assert [record.fields for record in found] == rows
    assert [record.place.rpartition(":")[2] for record in found] == ["2", "11", "20"]


def test_gzip_and_what_python_writes(tmp_path):
    (record,) = read(tmp_path, "a.jsonl.gz", gzip.compress(b'{"Question ID": NaN, "t": "\\ud83d"}'), ["question_id"])
    assert record.fields == {"question_id": None, "t": "?"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[{"a": 1},\n{"a": }]', r"a\.json:2: not valid JSON"),
        ("a.json", '[{"a": 1},\n', "cut short"),
        ("a.json", '[{"a": 1}] x', "more after the end"),
        ("a.json", "[1]", "expected an object"),
        ("a.json", '{"a":' + "[" * 200_000, "nests deeper"),
        ("a.json", '{"a": "é"}'.encode("cp1252"), "not UTF-8"),
        ("a.json.gz", gzip.compress(b'{"a": 1}')[:-6], "not a whole gzip file"),
        ("a.csv", "a,b\n1,2\n1,2,3\n", r"a\.csv:3: .*3 cells under 2 columns"),
        ("a.csv", 'a,b\n1,"open\n2,3\n', r"a\.csv:2: not a valid table"),
        ("a.csv", "a,A\n1,2\n", "names a column twice"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(MembenchError, match=message):
        read(tmp_path, name, content)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_CHARS", 1000)
    with pytest.raises(MembenchError, match="passes the limit of 1,000 characters"):
        read(tmp_path, "a.json", json.dumps({"a": "x" * 2000}))
    with pytest.raises(MembenchError, match="100 times its size"):
        read(tmp_path, "a.jsonl.gz", gzip.compress(b"{}\n" * 100_000))


def test_a_missing_file(tmp_path):
    with pytest.raises(MembenchError, match=r"Cannot read .*none\.json: No such file"):
        list(read_records(tmp_path / "none.json"))
