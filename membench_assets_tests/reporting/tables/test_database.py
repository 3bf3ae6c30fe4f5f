import subprocess
import sys

import duckdb
import pytest

from membench_assets.reporting.tables.database import write_database
from membench_assets.reporting.tables.leaderboard import leaderboards
from membench_assets.reporting.tables.outcomes import Outcomes
from membench_assets_tests.manual import blocks, page
from membench_assets_tests.reporting.made_up import entry, golds, revealed, split

ODD = "x'); drop view grades; -- \"\\ \0"
GOLD, HELD = golds(4, answers=(ODD,)), golds(3, "h")
SPLITS = [
    split(GOLD, [entry("bm25", GOLD, [1, 0, 0, 1], found=[1, 1, 0, 1]), entry("hybrid", GOLD, [1, 1, 0, 0])]),
    split(HELD, [entry("hybrid", HELD, [1, 0, 1], round=1)], name="heldout"),
]


def write(path, splits=SPLITS):
    write_database(path, leaderboards(splits), Outcomes(splits))
    return path


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    with duckdb.connect(write(tmp_path_factory.mktemp("db") / "membench.duckdb"), read_only=True) as connection:
        yield lambda sql: connection.execute(sql).fetchall()


def test_the_views_agree_with_the_leaderboard(query):
    means = query("select split, system, avg(score) from grades group by all order by all")
    rows = query(
        "select split, system, value from leaderboard where main and slice = 'overall' "
        "and split not like '%+%' order by all"
    )
    assert means == [(split, system, pytest.approx(value)) for split, system, value in rows]
    assert len(means) == 3


def test_causes_and_passages(query):
    wrong = query("select question_id, cause from grades where system = 'bm25' and not passed order by 1")
    assert wrong == [("q1", "recalled but misread"), ("q2", "evidence not recalled")]
    ranked = query(
        "select rank, item, is_evidence from passages where system = 'bm25' and question_id = 'q0' order by 1"
    )
    assert ranked == [(1, 1, True), (2, 5, False)]


def test_text_stays_text_and_held_out_text_stays_out(query):
    texts = query(
        "select distinct question, gold, hypothesis from grades "
        "where question_id in ('q0', 'h0') and system = 'hybrid' order by 1"
    )
    assert texts == [("What about q0?", [ODD], "hybrid says so"), (None, None, None)]


def test_the_documented_queries_run_and_every_column_is_documented(query):
    shown = page("reference/report") + page("reference/leaderboards")
    examples = blocks("reference/report", "sql")
    assert len(examples) >= 2
    assert all(query(example) for example in examples)
    columns = query("select distinct column_name from duckdb_columns() where schema_name = 'main' and not internal")
    assert [name for (name,) in columns if f"`{name}`" not in shown] == []


def test_another_process_that_has_it_open_breaks_nothing(tmp_path):
    path = write(tmp_path / "membench.duckdb", [])
    user = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); c.sql('create table mine as select 1')\n"
    user += "print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", user, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(duckdb.IOException):
            duckdb.connect(path)
        write(path, revealed(SPLITS))
        process.communicate(b"\n")
    with duckdb.connect(path) as connection:
        assert connection.execute("select count(question) from questions").fetchall() == [(7,)]
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
