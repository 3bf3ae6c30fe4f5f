"""All that a released membench offered is still there. `surface.py` writes the records."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from membench_assets_tests.projects import ROOT
from membench_assets_tests.stored import surface
from membench_assets_tests.stored.kit import unpack


@pytest.fixture(params=["surface-1"])
def released(request):
    return json.loads(Path(__file__).with_name(f"{request.param}.json").read_text())


def assert_kept(recorded, now):
    assert recorded
    problems = surface.lost(recorded, now)
    assert not problems, "\n".join(problems)


def test_commands_keep_their_arguments_and_flags(released):
    assert_kept(released["commands"], surface.commands())


def test_the_config_keeps_its_kinds_and_keys(released, project):
    assert_kept(released["config"], surface.config(project))


def test_the_code_location_keeps_its_assets_jobs_and_checks(released, tmp_path):
    assert_kept(released["dagster"], surface.dagster(unpack(surface.ARCHIVE, tmp_path)))


def test_python_names_keep_their_signatures_and_members(released):
    assert_kept(released["python"], surface.python(released["python"]))


IMPORTS = {
    "name": "from {module} import {name}",
    "module": "import {module}; {module}.{name}",
    "module-from-package": "from {package} import {leaf}; {leaf}.{name}",
}


@pytest.mark.parametrize("form", IMPORTS)
def test_python_names_import_in_a_new_process(released, form):
    lines = []
    for module, name in (one.split(":") for one in released["python"]):
        package, _, leaf = module.rpartition(".")
        lines.append(
            IMPORTS[form if package or form == "name" else "module"].format(
                module=module, name=name, package=package, leaf=leaf
            )
        )
    program = "\n".join(lines)
    done = subprocess.run([sys.executable, "-"], input=program, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("fact", "before", "after", "kept"),
    [
        ("flags", ["--all", "-a"], ["--all", "--every", "-a"], True),
        ("flags", ["--all", "-a"], ["--all"], False),
        ("default", "1", "2", False),
        ("()", "(a, *, b)", "(a=..., b=..., *, c=...)", True),
        ("()", "(a, b)", "(b, a)", False),
        ("()", "(a)", "(b)", False),
        ("()", "(a)", "(a, b)", False),
        ("()", "(a)", "(*, a)", False),
        ("()", "(a)", "(a, /)", False),
        ("()", "(a=...)", "(a)", False),
        ("()", "(a, **more)", "(a)", False),
        ("query()", "(self)", None, False),
    ],
)
def test_an_addition_passes_and_a_loss_is_noticed(fact, before, after, kept):
    recorded = {"name": {fact: before}}
    assert (surface.lost(recorded, {"name": {fact: after}, "other": {}}) == []) == kept
    assert surface.lost(recorded, {}) == ["name is gone"]
