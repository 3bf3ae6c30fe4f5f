import gzip
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from membench_assets.benchmarks.needles.haystacks import create_haystack, essays, folder
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError


def documents(written, root):
    return list(create_haystack(written).documents(Workspace(root)))


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def test_the_essays_are_the_same_from_a_bundle_and_downloaded_one_by_one(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBENCH_MIRROR", str(mirror))
    bundled = documents("pg", tmp_path)
    assert (len(bundled), sum(len(essay.text) for essay in bundled)) == (49, 643_830)
    write(tmp_path / "site", {f"{essay.name}.txt": essay.text.encode() for essay in bundled})
    monkeypatch.delenv("MEMBENCH_MIRROR")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(essays, "_SOURCE", f"http://127.0.0.1:{server.server_port}")
        assert documents("pg", tmp_path) == bundled
        server.shutdown()


def test_a_bundle_with_other_text_is_refused(tmp_path, monkeypatch):
    write(tmp_path, {essays.BUNDLE: gzip.compress(json.dumps({"name": "addiction", "text": "Other."}).encode())})
    monkeypatch.setenv("MEMBENCH_MIRROR", str(tmp_path))
    with pytest.raises(MembenchError, match="does not hold the pinned text of `addiction`"):
        documents("pg", tmp_path)


def test_a_folder_gives_its_text_files_however_they_were_saved(tmp_path):
    left_out = {".env.txt": b"KEY", ".git/a.txt": b"x", "data/results/report.md": b"x", "logo.png": b"\x89PNG"}
    write(tmp_path, {"b/NOTES.TXT": b"\xef\xbb\xbfOne.\r\nTwo.", "a.md": b"Zero.", **left_out})
    assert [(one.name, one.text) for one in documents({"path": "."}, tmp_path)] == [
        ("a.md", "Zero."),
        ("b/NOTES.TXT", "One.\nTwo."),
    ]
    assert [one.name for one in documents({"path": ".", "include": "b/*"}, tmp_path)] == ["b/NOTES.TXT"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "is not a folder"),
        ({"texts/a.pdf": b"%PDF"}, r"no text in files named \*.txt"),
        ({"texts/a.txt": "café".encode("cp1252")}, r"a.txt: byte 3 is not UTF-8"),
        ({"texts/a.txt": "cafe".encode("utf-16-le")}, r"a.txt is not UTF-8"),
        ({"texts/a.txt": b"x" * 101}, "passes the limit"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, monkeypatch, files, message):
    monkeypatch.setattr(folder, "MAX_BYTES", 100)
    write(tmp_path, files)
    with pytest.raises(MembenchError, match=message):
        documents({"path": "texts"}, tmp_path)
