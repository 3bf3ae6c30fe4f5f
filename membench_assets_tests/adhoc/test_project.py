import threading

import pytest

from membench_assets.adhoc.one_line import benchmark_entries
from membench_assets.adhoc.project import open_project
from membench_assets.errors import MembenchError
from membench_assets_tests.elsewhere import SAMPLE


def test_two_runs_in_one_folder_take_turns(here):
    entered, config = threading.Event(), {"benchmarks": benchmark_entries(["facts.jsonl"], ())}

    def second():
        with open_project(here, config):
            entered.set()

    with open_project(here, config):
        threading.Thread(target=second).start()
        assert not entered.wait(0.2)
    assert entered.wait(30)


def test_a_dry_run_that_fails_puts_the_config_back(here):
    with open_project(here / "out", {"benchmarks": benchmark_entries(["facts.jsonl"], ())}) as graph:
        config = graph.workspace.config.read_bytes()
    with pytest.raises(MembenchError), open_project(here / "out", {"benchmarks": ["no-such"]}, dry_run=True):
        pass
    assert graph.workspace.config.read_bytes() == config


def test_a_config_of_the_users_own_is_never_replaced(here):
    (here / "membench.yaml").write_text("benchmarks: [locomo]")
    with pytest.raises(MembenchError, match="a config of your own"), open_project(here, {"benchmarks": ["beam-1m"]}):
        pass
    assert (here / "membench.yaml").read_text() == "benchmarks: [locomo]"


def test_opening_a_project_with_a_split_is_no_look_at_its_own_held_out_questions(here):
    with open_project(here, {"benchmarks": benchmark_entries([str(SAMPLE)], (), tuning=0.4)}):
        assert not (here / "splits" / "ledger").exists()
