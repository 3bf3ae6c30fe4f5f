import gzip
import hashlib
import random
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from membench_assets.benchmarks.locomo import PinnedLocomo
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store import download
from membench_assets.store.download import Pin, fetch
from membench_assets_tests.benchmarks.loading import load

MEBIBYTE = 1 << 20
CONTENT = random.Random(0).randbytes(3 * MEBIBYTE)


class Files(BaseHTTPRequestHandler):
    """Follows the server's script, a step for each request: a status, `cut` or `whole` (ignoring the range)."""

    def do_GET(self):
        server = self.server
        server.ranges.append(self.headers["Range"])
        step = server.script.pop(0) if server.script else None
        if isinstance(step, int):
            self.send_error(step)
            return
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and step != "whole" else 0
        body = server.content[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:MEBIBYTE] if step == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("MEMBENCH_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "_PAUSES_SECONDS", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        server.content, server.script, server.ranges = CONTENT, [], []
        url = f"http://127.0.0.1:{server.server_port}/file"
        server.pin = Pin(url, hashlib.sha256(CONTENT).hexdigest(), "set/file.bin", len(CONTENT))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_locomo_is_downloaded_once(server, mirror, tmp_path, monkeypatch):
    (pin,) = PinnedLocomo.PINS
    assert pin.url.endswith("/snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json")
    server.content = (mirror / pin.mirror_path).read_bytes()
    monkeypatch.setattr(PinnedLocomo, "PINS", (replace(pin, url=server.pin.url),))
    assert [len(load(tmp_path, "locomo")) for _ in range(2)] == [10, 10]
    assert server.ranges == [None]


@pytest.mark.parametrize("script", [["cut", "cut"], ["cut", "whole"], [503, 429]])
def test_a_cut_or_refused_download_goes_on(server, tmp_path, script):
    server.script = script
    assert fetch(server.pin, Workspace(tmp_path)).read_bytes() == CONTENT


def test_the_next_run_resumes(server, tmp_path):
    server.script = ["cut", 500, 500, 500]
    with pytest.raises(MembenchError, match="HTTP 500"):
        fetch(server.pin, Workspace(tmp_path))
    assert not (tmp_path / "data/cache/downloads/set/file.bin").exists()
    assert fetch(server.pin, Workspace(tmp_path)).read_bytes() == CONTENT
    assert server.ranges[-1] == f"bytes={MEBIBYTE}-"


def test_with_no_download_and_no_mirror_the_error_says_what_to_put_where(server, tmp_path):
    server.script = [404]
    with pytest.raises(MembenchError) as raised:
        fetch(server.pin, Workspace(tmp_path))
    target = tmp_path / "data/cache/downloads/set/file.bin"
    assert all(part in str(raised.value) for part in (server.pin.url, str(target), "MEMBENCH_MIRROR"))
    target.write_bytes(CONTENT)
    assert fetch(server.pin, Workspace(tmp_path)) == target
    assert len(server.ranges) == 1


def test_one_changed_byte_fails_the_checksum(server, tmp_path):
    server.content = b"?" + CONTENT[1:]
    with pytest.raises(MembenchError, match="does not have the pinned sha256"):
        fetch(server.pin, Workspace(tmp_path))
    server.content = CONTENT
    assert fetch(server.pin, Workspace(tmp_path)).read_bytes() == CONTENT


@pytest.mark.parametrize(("name", "pack"), [("file.bin", bytes), ("file.bin.gz", lambda data: gzip.compress(data, 0))])
def test_a_mirror_comes_first_and_is_checked(server, tmp_path, monkeypatch, name, pack):
    monkeypatch.setenv("MEMBENCH_MIRROR", str(tmp_path))
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / name).write_bytes(pack(b"?" + CONTENT[1:]))
    with pytest.raises(MembenchError, match=f"{name} is not the pinned file"):
        fetch(server.pin, Workspace(tmp_path))
    (tmp_path / "set" / name).write_bytes(pack(CONTENT))
    assert fetch(server.pin, Workspace(tmp_path)).read_bytes() == CONTENT
    assert server.ranges == []


def test_a_mirror_that_does_not_exist_is_an_error(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBENCH_MIRROR", "nowhere")
    with pytest.raises(MembenchError, match="not a folder"):
        fetch(server.pin, Workspace(tmp_path))
