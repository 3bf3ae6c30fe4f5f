"""A recipe leaves defaults out, so a changed default must bump the VERSION that stands for it.

After a bump, or a new setting, record the defaults again: `python -m membench_assets_tests.assets.test_defaults`.
"""

import json
from pathlib import Path

from pydantic_core import to_jsonable_python

from membench_assets.benchmarks import BUILT_IN, FORMATS
from membench_assets.benchmarks.needles.haystacks import KINDS as HAYSTACKS
from membench_assets.config import Settings
from membench_assets.grading import SCORERS, judge
from membench_assets.stages import answer
from membench_assets.stages.readers import ReaderSettings
from membench_assets.systems import KINDS

RECORDED = Path(__file__).with_name("defaults.json")


def defaults_of(settings, prefix=""):
    found = {}
    for name, field in (settings if isinstance(settings, type) else type(settings)).model_fields.items():
        if name in settings.OPERATIONAL:
            continue
        if not isinstance(settings, type):
            value = getattr(settings, name)
        elif not field.is_required():
            value = field.get_default(call_default_factory=True)
        elif isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            value = field.annotation
        else:
            continue
        if isinstance(value, Settings) or (isinstance(value, type) and issubclass(value, Settings)):
            found |= defaults_of(value, f"{prefix}{name}.")
        else:
            found[prefix + name] = to_jsonable_python(value)
    return found


def present():
    classes = [registry[name] for registry in (KINDS, BUILT_IN, FORMATS, HAYSTACKS, SCORERS) for name in registry]
    versions = {one: one.VERSION for one in classes}
    versions |= {ReaderSettings: answer.VERSION, judge.JudgeSettings: judge.VERSION}
    return {
        f"{one.__module__.split('.')[1]}:{one.__name__}": {"version": version, "defaults": defaults_of(one)}
        for one, version in versions.items()
    }


def unbumped(recorded, now):
    return [
        f"{name}: {key}"
        for name, before in recorded.items()
        if name in now and now[name]["version"] == before["version"]
        for key, value in before["defaults"].items()
        if now[name]["defaults"].get(key, value) != value
    ]


def test_no_default_has_changed_without_a_new_version():
    assert unbumped(json.loads(RECORDED.read_text()), present()) == []


def test_the_record_is_current():
    assert json.loads(RECORDED.read_text()) == present(), __doc__


def test_a_changed_default_is_noticed_until_the_version_is_bumped():
    recorded, now = present(), present()
    now["systems:Hybrid"]["defaults"]["recall.k"] = 7
    assert unbumped(recorded, now) == ["systems:Hybrid: recall.k"]
    now["systems:Hybrid"]["version"] += 1
    assert unbumped(recorded, now) == []


if __name__ == "__main__":
    if RECORDED.exists() and (changed := unbumped(json.loads(RECORDED.read_text()), present())):
        raise SystemExit(f"Bump VERSION first: {', '.join(changed)}")
    lines = (f" {json.dumps(name)}: {json.dumps(entry, sort_keys=True)}" for name, entry in sorted(present().items()))
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
