"""What the benchmarks share: scratch projects, timed commands, and the figures that they report."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml

from membench_assets_tests.faults import reply
from membench_assets_tests.servers import OpenAIServer, Scripted

HOME = Path(__file__).parent.parent / ".membench" / "bench"
MEMBENCH = str(Path(sys.executable).with_name("membench"))
AT_ONCE = 32
BM25 = {"bm25": {"recall": {"budget_tokens": 3500}}}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def verdict(self) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        if self.at_least is not None:
            return f"at least {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        return "no target"


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu: float
    peak_gb: float
    lines: Sequence[tuple[float, str]]  # what it printed, and how long after its start

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s of CPU)"

    def until(self, step: str) -> float:
        """When a run said that the asset with this last name was built."""
        return next(seconds for seconds, line in self.lines if f"/{step} [" in line and " rows" in line)


def timed(*command: str | Path, cwd: Path | None = None) -> Timing:
    """A whole process, from its start to its exit. One that fails ends the benchmark."""
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        lines = [(time.perf_counter() - started, line) for line in process.stdout or ()]
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    check(status == 0, f"`{' '.join(map(str, command))}` failed:\n{''.join(line for _, line in lines[-30:])}")
    peak = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Timing(seconds, used.ru_utime + used.ru_stime, peak, lines)


def check(holds: object, otherwise: str) -> None:
    if not holds:
        raise click.ClickException(otherwise)


@contextmanager
def project(**config: Any) -> Iterator[Path]:
    """A new project, with nothing cached."""
    with TemporaryDirectory(prefix="membench-bench-") as folder:
        save(Path(folder), **config)
        yield Path(folder)


def save(folder: Path, **config: Any) -> None:
    (folder / "membench.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def run(folder: Path) -> Timing:
    return timed(MEMBENCH, "run", cwd=folder)


def mirrored(name: str) -> Path:
    path = Path(os.environ.get("MEMBENCH_MIRROR", ""), name).resolve()
    check(path.is_file(), f"This benchmark needs {name} in the folder that MEMBENCH_MIRROR names.")
    return path


def model_server(latency: float) -> OpenAIServer:
    """It answers Inspect's grader too. It guesses at tokens, since counting them would take CPU from its client."""

    def scripted(prompt: str) -> Scripted:
        return Scripted("GRADE: C" if "GRADE: " in prompt else reply(prompt), input_tokens=len(prompt) // 4)

    return OpenAIServer(scripted, latency)


def served(server: OpenAIServer, judge: OpenAIServer | None = None) -> dict[str, Any]:
    """The `readers` and `judges` of a config. The judge is on the reader's server unless it has its own."""
    return {
        f"{role}s": {role: {"model": f"openai:{role}", "base_url": one.url, "concurrency": AT_ONCE}}
        for role, one in (("reader", server), ("judge", judge or server))
    }
