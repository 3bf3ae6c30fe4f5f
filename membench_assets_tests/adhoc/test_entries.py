import gzip
import json

import pytest

from membench_assets.adhoc.niah import NeedleFlags, needle_config
from membench_assets.adhoc.one_line import benchmark_entries
from membench_assets.adhoc.shorthand import first_histories, model_entry
from membench_assets.benchmarks.standard import SETS
from membench_assets_tests.elsewhere import FACTS, SAMPLE


def test_every_standard_set_and_file_format_is_a_dataset(here):
    (here / "facts.json.gz").write_bytes(gzip.compress(json.dumps(FACTS).encode()))
    (here / "long.json").write_text(json.dumps([{"question_id": "a", "haystack_sessions": []}]))
    files = ["facts.jsonl", "facts.json.gz", "long.json", str(SAMPLE)]
    found = benchmark_entries([*SETS, "bbh:causal_judgement", "longmemeval", *files, "./facts.jsonl"], ())
    assert list(found)[:-4] == [*SETS, "bbh:causal_judgement", "longmemeval-s"]
    formats = {name: entry["format"] for name, entry in found.items() if "path" in entry}
    assert formats == {"facts": "jsonl", "facts-2": "jsonl", "long": "longmemeval", "sample": "locomo"}


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_url_is_taken_as_people_write_it(path):
    assert model_entry("m", f"http://127.0.0.1:8080{path}")["base_url"] == "http://127.0.0.1:8080/v1"


def test_on_longmemeval_types_are_chosen_before_the_count():
    assert first_histories({"dataset": "longmemeval-s"}, 3)["first"] == 3
    assert first_histories({"dataset": "locomo"}, 3)["cases"] == 3


def test_niah_names_its_readers_as_their_stored_results_are_named(here):
    readers = needle_config(NeedleFlags(models="openai:org/a_b.1,openai:x,google:x,openai:模型"))["readers"]
    assert list(readers) == ["a-b.1", "x", "x-3", "openai"]
