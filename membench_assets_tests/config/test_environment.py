import os

import pytest

from membench_assets.config import Workspace


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"EXPORTED": "shell"})

    def loaded(text, folder=tmp_path):
        folder.mkdir(exist_ok=True)
        (folder / ".env").write_text(text)
        Workspace(folder).load_env()
        return {name: value for name, value in os.environ.items() if not name.startswith(("MEMBENCH_", "PYTEST_"))}

    return loaded


def test_an_edit_replaces_and_drops_what_the_file_gave_and_nothing_else(load, tmp_path):
    load("KEY=wrong\nGONE=1\nEXPORTED=file\nSET_LATER=file")
    os.environ["SET_LATER"] = "program"
    expected = {"KEY": "right", "EXPORTED": "shell", "SET_LATER": "program"}
    assert load("KEY=right\nEXPORTED=file\nSET_LATER=edited") == expected
    assert load("KEY=other", tmp_path / "other") == expected


def test_a_value_that_dagster_read_from_the_file_first_is_replaced_too(load):
    os.environ["KEY"] = "wrong"
    load("KEY=wrong")
    assert load("KEY=right")["KEY"] == "right"
