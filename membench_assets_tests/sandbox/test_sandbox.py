import socket
import time
from pathlib import Path

import pytest

from membench_assets.errors import MembenchError
from membench_assets.sandbox import Limits, Sandbox, Stopped

COUNTER = """
def serve(receive, send):
    total = 0
    while True:
        total += len(receive())
        print("noise")
        send({"total": total})
"""


def run(source, **limits):
    return Sandbox(Limits(**limits)).run(source)


def script(folder, source):
    path = folder / "script.py"
    path.write_text(source)
    return path


def test_a_program_can_use_libraries_threads_and_a_scratch_folder():
    source = """
import asyncio, numpy, pathlib, threading, membench_assets.errors
thread = threading.Thread(target=pathlib.Path("note").write_text, args=["kept"])
thread.start(); thread.join()
assert pathlib.Path("note").read_text() == "kept" and numpy.arange(4).sum() == 6
asyncio.run(asyncio.sleep(0))
"""
    assert run(source) is None


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("assert 1 == 2", "AssertionError"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import os; os._exit(0)", "ended"),
        ("input()", "EOFError"),
    ],
)
def test_only_a_program_that_reaches_its_end_passes(source, reason):
    assert reason in run(source)


def test_a_server_on_loopback_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket; socket.create_connection({server.getsockname()}, 2)"
        exec(source + ".close()")
        server.accept()[0].close()
        assert "Error" in run(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_keys_are_not_passed_on(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert "KeyError" in run("import os; os.environ['OPENAI_API_KEY']")


def test_only_readable_files_are_seen_and_none_can_be_changed(tmp_path):
    shown, hidden = tmp_path / "shown.txt", tmp_path / ".env"
    shown.write_text("shown")
    hidden.write_text("hidden")
    sandbox = Sandbox(Limits(), readable=[shown])
    assert sandbox.run(f"assert open({str(shown)!r}).read() == 'shown'") is None
    assert "FileNotFoundError" in sandbox.run(f"open({str(hidden)!r})")
    assert "FileNotFoundError" in sandbox.run(f"open({__file__!r})")
    assert "Read-only" in sandbox.run(f"open({str(shown)!r}, 'w')")
    sandbox.run(f"open({str(tmp_path / 'new.txt')!r}, 'w')")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".env", "shown.txt"]


@pytest.mark.parametrize(
    ("source", "limits", "reason"),
    [
        ("import time; time.sleep(60)", {"seconds": 0.3}, "limit of 0.3 seconds"),
        ("while True: pass", {"cpu_seconds": 1, "seconds": 120}, "ended"),
        ("bytearray(300 << 20)", {"memory": 200 << 20}, "MemoryError"),
        ("while True: print('x' * 1000)", {"output": 10_000}, "limit of 10,000 bytes"),
        ("for n in range(9): open(str(n), 'wb').write(bytes(500_000))", {"disk": 1 << 20}, "No space"),
        ("import os; os.fork()", {}, "PermissionError"),
        ("import subprocess, sys; subprocess.run([sys.executable, '-V'])", {}, "PermissionError"),
    ],
)
def test_limits(source, limits, reason):
    assert reason in run(source, **limits)


def test_a_long_lived_process_keeps_its_state_and_may_print(tmp_path):
    with Sandbox(Limits(output=100)).start(script(tmp_path, COUNTER)) as process:
        assert process.ask("x" * 1_000_000) == {"total": 1_000_000}
        assert [process.ask("é\n")["total"] for _ in range(20)][-1] == 1_000_040
    with pytest.raises(Stopped, match="already stopped"):
        process.ask("more")


def test_a_process_that_does_not_read_cannot_block_its_parent(tmp_path):
    deaf = script(tmp_path, "import time\ndef serve(receive, send): time.sleep(60)")
    with Sandbox(Limits(seconds=0.3)).start(deaf) as process, pytest.raises(Stopped, match="limit of"):
        process.send("x" * 1_000_000)


def test_closing_ends_the_process(tmp_path):
    def running():
        def names_script(entry):
            try:
                return str(tmp_path).encode() in entry.read_bytes()
            except OSError:
                return False

        return any(names_script(entry / "cmdline") for entry in Path("/proc").iterdir())

    with Sandbox(Limits()).start(script(tmp_path, "import time\ndef serve(receive, send): time.sleep(60)")):
        assert running()
    deadline = time.monotonic() + 20
    while running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not running()


def test_a_script_that_cannot_load_is_an_error_and_not_a_verdict(tmp_path):
    with pytest.raises(MembenchError, match="No module named 'absent'"):
        Sandbox(Limits()).start(script(tmp_path, "import absent"))


def test_without_bubblewrap_code_runs_only_for_a_user_who_opts_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with pytest.raises(MembenchError, match=r"not on the PATH.*allow_unsandboxed: true"):
        Sandbox(Limits())
    opted_in = Sandbox(Limits(memory=200 << 20), allow_unsandboxed=True)
    assert opted_in.run("import os; assert 'OPENAI_API_KEY' not in os.environ") is None
    assert "MemoryError" in opted_in.run("bytearray(300 << 20)")


def test_a_bubblewrap_that_fails_is_quoted(tmp_path, monkeypatch):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: no permission to create a namespace' >&2\nexit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MembenchError, match="no permission to create a namespace"):
        Sandbox(Limits())
