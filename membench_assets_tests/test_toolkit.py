"""What users' and evolved code imports: `toolkit`, and the released paths of modules that have moved."""

import pickle
import subprocess
import sys
from importlib import import_module

import pytest

from membench_assets.moved import MOVED
from membench_assets.sandbox import Limits, Sandbox
from membench_assets.toolkit import KeywordIndex

HEAVY = {"anthropic", "dagster", "duckdb", "google.genai", "lancedb", "openai", "polars", "pyarrow", "torch"}

EVERY_FORM = """\
import membench_assets.systems.words
import membench_assets.systems.speakers as speakers
from membench_assets.systems import periods
from membench_assets.systems.keywords import KeywordIndex
from membench_assets import toolkit

assert membench_assets.systems.words.gists is toolkit.gists
assert speakers.Speakers is toolkit.Speakers
assert periods.periods is toolkit.periods
assert KeywordIndex is toolkit.KeywordIndex
"""


def test_importing_the_toolkit_loads_no_heavy_package():
    script = "import sys; from membench_assets.toolkit import *; print(*sys.modules)"
    assert not HEAVY.intersection(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_every_form_of_import_finds_a_moved_module_in_the_sandbox():
    assert Sandbox(Limits()).run(EVERY_FORM) is None


@pytest.mark.parametrize("old", MOVED)
def test_a_moved_module_is_the_same_module_and_keeps_its_own_spec(old):
    module = import_module(old)
    assert module is import_module(MOVED[old])
    assert module.__name__ == module.__spec__.name == MOVED[old]


def test_a_module_that_never_existed_is_not_found():
    with pytest.raises(ModuleNotFoundError):
        import_module("membench_assets.systems.nothing")


def test_a_pickle_that_names_a_released_path_loads():
    pickled = pickle.dumps(KeywordIndex.build([["rye"], ["dog"]]), protocol=0)  # which writes names as lines of text
    released = pickled.replace(b"systems.retrieval.keywords", b"systems.keywords")
    assert released != pickled
    assert pickle.loads(released).scores(["dog"]).argmax() == 1
