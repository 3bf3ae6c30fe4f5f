import pytest

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.reporting.tables.published import published_file, published_table, read_published


def own(tmp_path, text):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "published_scores.csv").write_text(text, encoding="utf-8")
    return read_published(published_file(Workspace(tmp_path)))


def test_the_shipped_scores_stand_unranked_with_their_sources(tmp_path):
    table = published_table(read_published(published_file(Workspace(tmp_path))), "locomo")
    names = [row[0] for row in table.rows]
    assert names == sorted(names, key=str.casefold)
    assert "not like for like" in table.title
    assert any(note.startswith("Zep: github.com/getzep") for note in table.notes)


def test_a_projects_own_file_as_a_spreadsheet_saves_it(tmp_path):
    [score] = own(
        tmp_path, "\ufeffOur list\n\nBenchmark;System;Percent;Source\r\nLoCoMo;Ours;75,5 %;a paper\r\n;;;\r\n"
    )
    assert (score.percent, score.is_on("locomo")) == (75.5, True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,s,0.75,x", "looks like a fraction"),
        ("b,s,high,x", "write a number"),
        ("b,s,75,", "`source`"),
        ("b,s,nan,x", "0 to"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(MembenchError, match=f"published_scores.csv:2: .*{message}"):
        own(tmp_path, f"benchmark,system,percent,source\n{row}\n")
