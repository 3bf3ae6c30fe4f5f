from membench_assets import clock
from membench_assets.config import Workspace
from membench_assets.llm import ModelClient
from membench_assets.stages.metering import Meter


def test_loading_a_model_is_no_part_of_a_systems_time(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(clock.time, "perf_counter", lambda: now[0])
    with ModelClient(Workspace(tmp_path)) as calls, Meter("case", calls) as meter:
        now[0] += 1
        with clock.untimed():
            now[0] += 30
            with clock.untimed():
                now[0] += 5
        now[0] += 2
    assert meter.usage.seconds == 3
