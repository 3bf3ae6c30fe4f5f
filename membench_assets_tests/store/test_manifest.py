import os
from unittest.mock import Mock

from membench_assets.store import manifest
from membench_assets.store.manifest import Stamp


def test_a_copied_file_is_hashed_once_and_an_edit_still_shows(tmp_path, monkeypatch):
    path = tmp_path / "data"
    path.write_text("one")
    stamp = Stamp.of(path)
    os.utime(path, (1, 1))
    monkeypatch.setattr(manifest, "file_hash", hashed := Mock(wraps=manifest.file_hash))
    assert [stamp.matches(path) for _ in range(3)] == [True] * 3
    assert hashed.call_count == 1
    path.write_text("two")
    os.utime(path, (2, 2))
    assert not stamp.matches(path)
