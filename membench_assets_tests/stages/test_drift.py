import pytest
from msgspec.structs import replace

from membench_assets.stages.drift import Recheck

STEADY = Recheck(
    time="",
    judge="j",
    judge_hash="",
    sample_hash="",
    n=50,
    n_scored=50,
    drift=0.04,
    changes=(),
    models_before=("model-may",),
    models=("model-may",),
    cost=None,
)


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"drift": 0.06}, "drifted"),
        ({"models": ("model-june",)}, "now answered by model-june, not model-may"),
        ({"n_scored": 0, "drift": None, "models": ()}, "no verdict on 50 of the 50"),
    ],
)
def test_what_warns(fields, warning):
    assert STEADY.warning(0.05) is None
    assert warning in replace(STEADY, **fields).warning(0.05)
