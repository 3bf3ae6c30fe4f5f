"""A round runs its locked code on its locked data, and its first score stays."""

import gzip
import json
import shutil
from itertools import count

import duckdb
import pytest

from membench_assets.errors import MembenchError
from membench_assets.hygiene.verify import verify
from membench_assets_tests.hygiene.building import build, next_round
from membench_assets_tests.hygiene.kit import (
    BOXES,
    commit,
    git,
    held_out,
    killed,
    looks,
    scores,
    set_colour,
    violations,
    with_boxes,
    write_boxes,
)
from membench_assets_tests.servers import OpenAIServer, Response

FIRST, SECOND = "mine (round 1)", "mine (round 1, try 2)"
RED, GREEN = 4 / 8, 2 / 8  # their shares of the held-out boxes


@pytest.fixture
def mine(project):
    next_round(with_boxes(project, "mine"))
    assert scores(project) == {FIRST: RED}
    return project


@pytest.fixture
def model():
    with OpenAIServer("red") as server:
        yield server


@pytest.fixture
def read(project, model):
    """Tuned and locked, with a reader."""
    reader = {"model": "openai:m", "base_url": model.url, "retries": 0, "price": {"input": 1, "output": 1}}
    with_boxes(project).config |= {"systems": {"mine": {"kind": "full"}}, "readers": {"reader": reader}}
    build(project)
    project.cli("lock")
    model.requests.clear()
    return project


def bundle_verifies(project, folder):
    project.cli("export", folder)
    verified = verify(folder)
    assert verified.problems == []
    shown = {row.label: row.value for row in verified.rows if (row.split, row.main, row.group) == HEADLINE}
    return shown == scores(project)


HEADLINE = ("heldout", True, "overall")


def test_an_edit_of_its_library_closes_the_round_and_undoing_it_opens_it(mine):
    set_colour(mine, "mine", "green")
    why = "its code has changed (source.mine_library)"
    assert f"Round 1 of mine is closed on boxes: {why}" in mine.cli("plan").stderr
    assert f"Round 1 of mine is closed: {why}" in " ".join(mine.cli("leaderboard").stdout.split())
    build(mine)
    assert scores(mine) == {"mine (round 1, closed)": RED}
    set_colour(mine, "mine", "red")
    assert (scores(mine), "unchanged" in mine.cli("lock").stdout) == ({FIRST: RED}, True)


@pytest.mark.parametrize("when", ["always", "held-out"])
def test_a_late_import_is_locked_too_even_if_only_the_held_out_run_shows_it(project, when):
    source = (with_boxes(project, "mine").root / "mine.py").read_text().replace("from mine_library import COLOUR", "")
    late = f"__import__('mine' + '_library').COLOUR if {when == 'always'} or 'box 0' in example['question'] else 'red'"
    (project.root / "mine.py").write_text(source.replace("or COLOUR", f"or ({late})"))
    next_round(project)
    assert ("file mine_library.py" in project.graph().locks[0].frozen.imported) == (when == "always")
    shutil.rmtree(project.root / "data")
    set_colour(project, "mine", "green")
    assert [row.closed_by for row in held_out(project)] == ["its code has changed (file mine_library.py)"]


def test_a_comment_closes_nothing(mine):
    mine.cli("run")
    with (mine.root / "mine_library.py").open("a") as file:
        file.write("\n\n# most boxes are red\n")
    planned = mine.cli("plan")
    assert (planned.stdout, planned.stderr, scores(mine)) == ("Everything is up to date.\n", "", {FIRST: RED})


def test_a_price_outdates_nothing_and_the_costs_follow_it(read):
    def costs(output):
        return [line.split("$")[1].split()[0] for line in output.splitlines() if "$" in line]

    before = costs(read.cli("run").stdout)
    read.config["readers"]["reader"]["price"] = {"input": 10, "output": 10}
    assert (read.due(), "unchanged" in read.cli("lock").stdout) == (set(), True)
    after = costs(read.cli("run").stdout)
    assert after == costs(read.cli("leaderboard").stdout)
    assert [float(one) for one in after] == pytest.approx([10 * float(one) for one in before], rel=0.1) != []


def test_an_edit_of_the_class_while_it_runs_is_refused(project, monkeypatch):
    source = (with_boxes(project, "mine").root / "mine.py").read_text()
    edit = "os.environ.get('EDIT') and __import__('pathlib').Path(__file__).write_text('class Guessing: ...'); return"
    (project.root / "mine.py").write_text(source := source.replace("return", edit))
    build(project)
    project.cli("lock")
    monkeypatch.setenv("EDIT", "1")
    assert "changed while it was running" in project.cli("run", exit_code=1).stderr
    assert (scores(project), violations(project)) == ({}, [])
    monkeypatch.delenv("EDIT")
    (project.root / "mine.py").write_text(source)
    build(project)
    assert (scores(project), looks(project)) == ({FIRST: RED}, 1)


def test_an_edit_while_the_reader_answers_is_refused(read, model):
    (read.root / "prompt.txt").write_text("Be brief.")
    read.config["systems"]["mine"]["watch"] = "prompt.txt"
    build(read)
    read.cli("lock")
    read.cli("clean", "--replies", "--yes")
    model.reply = lambda _: (read.root / "prompt.txt").write_text("Be exact.") and "red"
    with pytest.raises(MembenchError, match="Round 2 of mine cannot go on: its code has changed"):
        build(read)
    assert (scores(read), violations(read)) == ({FIRST: RED}, [])


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ("gold", "the held-out questions, gold or histories have changed"),
        ("sample", "the benchmark's settings have changed (sample, seed)"),
    ],
)
def test_a_change_of_the_data_closes_the_round_and_its_score_stays(mine, tmp_path, edit, why):
    if edit == "gold":
        write_boxes(mine, [row | {"answer": "red"} for row in BOXES])
    else:
        mine.config["benchmarks"]["boxes"] |= {"sample": 3, "seed": 1}
    planned = mine.cli("plan")
    assert (why in planned.stderr, "round-1" in planned.stdout) == (True, False)
    mine.cli("run")
    assert [(row.value, row.n, row.closed_by) for row in held_out(mine)] == [(RED, 8, why)]
    assert mine.due() == set()
    next_round(mine)
    both = scores(mine)
    assert both.pop("mine (round 1, closed)") == RED != both.pop("mine (round 2)")
    assert (both, looks(mine), violations(mine)) == ({}, 2, [])
    assert bundle_verifies(mine, tmp_path / "bundle")


def test_hints_are_locked_and_a_round_that_had_them_says_so(locked):
    locked.config["benchmarks"]["sample"]["hints"] = True
    next_round(locked)
    del locked.config["benchmarks"]["sample"]["hints"]
    build(locked)
    shown = " ".join(locked.cli("leaderboard", "--split", "heldout").stdout.split())
    assert "Round 2 of words is closed: the benchmark's settings have changed (hints)" in shown
    assert "words (round 2, closed): " in shown


def test_an_edit_of_the_data_between_the_lock_and_the_run_gets_no_score(read, model):
    write_boxes(read, [row | {"answer": "red"} for row in BOXES])
    read.cli("run")
    assert (scores(read), model.requests) == ({}, [])


@pytest.mark.parametrize("how", ["overwrite", "deleted"])
def test_a_later_try_is_a_look_and_stands_beside_the_first(mine, monkeypatch, tmp_path, how):
    monkeypatch.setenv("COLOUR", "green")
    if how == "deleted":
        shutil.rmtree(mine.results)
        shutil.rmtree(mine.root / "data/cache/recalls")
    printed = mine.cli("run", *["--overwrite"] * (how == "overwrite")).stdout
    assert (scores(mine), looks(mine), violations(mine)) == ({FIRST: RED, SECOND: GREEN}, 2, [])
    assert printed.index(FIRST) < printed.index(SECOND)
    assert bundle_verifies(mine, tmp_path / "bundle")
    with duckdb.connect(mine.results / "membench.duckdb", read_only=True) as database:
        query = "select attempt, avg(score), count(*) from grades where split = 'heldout' group by 1 order by 1"
        assert database.sql(query).fetchall() == [(1, RED, 8), (2, GREEN, 8)]
    compared = mine.cli("compare", "mine", "mine@round-1-try-2", "--format", "json").stdout
    assert json.loads(compared)[0]["difference"] == RED - GREEN
    shutil.rmtree(mine.results)
    build(mine)
    assert (scores(mine), looks(mine)) == ({FIRST: RED, SECOND: GREEN}, 2)


def test_overwriting_a_system_with_no_reader_is_a_look_even_if_nothing_changes(project):
    (project.root / "newest.py").write_text(
        "class Newest:\n def reset(self): ...\n def ingest(self, items): self.items = items\n"
        " def query(self, question, budget): return self.items[::-1]"
    )
    project.config["benchmarks"]["sample"] |= {"tuning": 0.4, "first": 3}
    project.config["systems"] = {"mine": {"kind": "newest:Newest", "recall": {"k": 9}}}
    next_round(project)
    build(project, overwrite=True)
    rows = json.loads(project.cli("leaderboard", "--split", "heldout", "--format", "json").stdout)
    assert {(row["attempt"], row["looks"]) for row in rows if row["metric"] == "evidence_all"} == {(1, 2), (2, 2)}


def test_a_new_name_for_the_same_system_does_not_hide_another_try(mine, monkeypatch):
    monkeypatch.setenv("COLOUR", "green")
    mine.config["systems"] = {"again": mine.config["systems"]["mine"]}
    shutil.rmtree(mine.root / "data")
    next_round(mine)
    assert (scores(mine), looks(mine)) == ({FIRST: RED, "again (round 1)": GREEN}, 2)


def test_filling_a_gap_is_no_new_try(read, model):
    build(read, max_calls=3)
    assert [(row.n_scored, row.n) for row in held_out(read)] == [(3, 8)]
    build(read)
    assert (scores(read), looks(read), len(model.requests)) == ({FIRST: RED}, 1, 8)


def test_an_overwrite_that_takes_two_runs_is_one_look(read, model):
    build(read)
    model.reply = "green"
    build(read, overwrite=True, max_calls=4)
    assert scores(read)[FIRST] == RED
    build(read)
    assert (scores(read), looks(read)) == ({FIRST: RED, SECOND: GREEN}, 2)


def test_the_grades_of_an_earlier_judge_stay_and_a_new_name_adds_nothing(locked):
    judge = locked.config["judges"]["judge"]
    locked.config["judges"] = {"judge": judge | {"model": "openai:another"}}
    build(locked)
    assert {(row.judge, row.judge_model) for row in held_out(locked) if row.judge_model} == {
        ("judge", "openai:another"),
        ("judge (earlier)", "openai:scripted"),
    }
    locked.config["judges"] = {"renamed": judge}
    build(locked)
    assert [(row.judge, row.attempt, row.looks) for row in held_out(locked)] == [
        (name, 1, 1) for name in ("metrics", "renamed", "judge")
    ]


def test_the_scores_on_a_benchmark_that_was_renamed_stay(mine, tmp_path):
    mine.config["benchmarks"] = {"crates": mine.config["benchmarks"]["boxes"]}
    mine.cli("run")
    assert "boxes, held" in mine.cli("leaderboard").stdout
    assert bundle_verifies(mine, tmp_path / "bundle")


@pytest.mark.parametrize("fault", ["missing", "failed"])
def test_a_lock_needs_tuning_answers_unless_it_is_forced(read, model, fault):
    read.config["readers"]["reader"]["temperature"] = 1
    if fault == "failed":
        model.reply = Response(500, {"error": {"message": "down"}})
        build(read)
    told = "has 2 failed of its 2 rows" if fault == "failed" else "is outdated"
    assert told in read.cli("lock", exit_code=1).stderr
    read.cli("lock", "--force")
    assert told in read.graph().locks[-1].forced[0]
    audited = read.cli("audit").stdout
    assert "round 2 of mine was locked with --force" in " ".join(audited.split())


def test_a_lock_that_is_killed_leaves_a_whole_round_or_none(project):
    build(with_boxes(project, "mine"))
    rounds = []
    for renames in count():
        copy = type(project)(shutil.copytree(project.root, project.root.with_name(f"copy-{renames}")))
        copy.config = None
        if not killed(copy, "lock", renames):
            break
        rounds.append(len(copy.graph().locks))
        assert violations(copy) == []
        copy.cli("lock")
        build(copy)
        assert scores(copy) == {FIRST: RED}
    assert set(rounds) == {0, 1}


def test_locks_manifests_and_bundles_say_where_they_came_from(project, tmp_path):
    with (with_boxes(project, "mine").root / "mine_library.py").open("a") as file:
        file.write("import yaml\n")
    head = git(commit(project), "rev-parse", "HEAD")
    next_round(project)
    (project.root / "notes.txt").write_text("not committed")
    project.cli("export", tmp_path / "bundle", "--with-source")
    paths = ("splits/locks/mine/round-1-*.json", "results/*/heldout/*/*/recalls.manifest.json", "bundle.json")
    found = [json.loads(next((tmp_path / "bundle").glob(path)).read_text())["provenance"] for path in paths]
    assert [(one["commit"], one["clean"], list(one["libraries"])) for one in found] == [
        (head, clean, ["pyyaml"]) for clean in (True, True, False)
    ]
    for name in ("mine.py", "mine_library.py"):
        assert (tmp_path / "bundle/source/mine" / name).read_bytes() == (project.root / name).read_bytes()
    assert verify(tmp_path / "bundle").problems == []


def test_splits_holds_no_held_out_text(locked):
    files = [path for path in (locked.root / "splits").rglob("*") if path.is_file() and "tuning" not in path.name]
    text = b"".join((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()) for path in files).decode()
    questions = [one["text"] for case in locked.rows("sample/heldout/questions.jsonl") for one in case["questions"]]
    gold = [one for row in locked.rows("sample/heldout/gold.jsonl") for one in row.get("answers", ()) if len(one) > 6]
    assert '"score":' in text
    assert [one for one in (*questions, *gold, "Salt and Crumb") if one in text] == []
