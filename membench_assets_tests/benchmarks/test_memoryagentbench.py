import json
from collections import Counter

import polars as pl
import pytest

from membench_assets.errors import MembenchError
from membench_assets_tests.benchmarks.loading import load, load_records
from membench_assets_tests.servers import OpenAIServer

FACTS = "Facts:\n0. The mill is in Oslo.\n1. The mill is in Bergen.\n"


def row(source="sh_6k", **changes):
    metadata = {"source": f"factconsolidation_{source}"}
    return {
        "context": FACTS,
        "questions": ["Where is the mill?"],
        "answers": [["Bergen"]],
        "metadata": metadata,
    } | changes


def test_the_real_rows_are_two_linked_cases(mirror):
    short, long = load(mirror, format="memoryagentbench", path="memoryagentbench")
    assert [(case.id, len(case.history)) for case in (short, long)] == [("facts-6k", 455), ("facts-32k", 2310)]
    assert Counter(gold.question_type for gold in short.gold) == {"single-hop 6k": 100, "multi-hop 6k": 100}
    assert all(item.text.startswith(f"{item.id}. ") for item in (*short.history, *long.history))
    shorter, longer = ({item.text.partition(" ")[2] for item in case.history} for case in (short, long))
    assert shorter < longer
    assert set(short.links) < set(long.links)


def test_parquet_gives_the_same_cases(tmp_path):
    pl.DataFrame([row(), row("mh_6k")]).write_parquet(tmp_path / "Conflict_Resolution-00000-of-00001.parquet")
    cases = load(tmp_path, format="memoryagentbench", path=".")
    assert cases == load_records(tmp_path, "memoryagentbench", [row(), row("mh_6k")])


def test_rows_of_one_size_with_other_facts_are_two_cases(tmp_path):
    one, other = load_records(tmp_path, "memoryagentbench", [row(), row("mh_6k", context="0. Rye is grey.")])
    assert (one.id, other.id) == ("facts-6k", "facts-6k-multi-hop")
    assert not set(one.links) & set(other.links)


def test_the_reader_is_told_the_rule_and_contexts_that_share_facts_are_not_split(project):
    (project.root / "rows.json").write_text(json.dumps([row(), row("sh_32k", context=FACTS + "2. Rye is grey.")]))
    entry = {"format": "memoryagentbench", "path": "rows.json", "tuning": 0.5}
    with OpenAIServer(lambda prompt: "In Bergen.") as server:
        reader = {"model": "openai:fixed", "base_url": server.url}
        project.config = {"benchmarks": {"mine": entry}, "systems": {"full": {}}, "readers": {"fixed": reader}}
        assert "holds out none of the 2 cases" in project.cli("run", exit_code=1).output
        entry["grouped"] = False
        project.cli("run")
    [prompt] = server.prompts
    assert "0. The mill is in Oslo.\n1. The mill is in Bergen." in prompt
    assert "higher number holds" in prompt
    assert project.rows("mine/tuning/full/fixed/metrics/grades.jsonl")[0]["score"] == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metadata": {"source": "eventqa_full"}, "context": "A story."}, "Only conflict resolution"),
        ({"context": "Facts:"}, "no numbered facts"),
        ({"context": FACTS + "and so on"}, "no numbered fact: 'and so on'"),
        ({"answers": []}, "1 `questions`, 0 `answers`"),
        ({"questions": "Where?"}, "questions"),
    ],
)
def test_a_bad_row_is_named(tmp_path, changes, message):
    with pytest.raises(MembenchError, match=rf"data.json:2: .*{message}"):
        load_records(tmp_path, "memoryagentbench", [row(**changes)])
