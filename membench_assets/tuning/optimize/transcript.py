"""Keeps what DSPy prints out of the terminal, where it would bury the results."""

import io
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from membench_assets.store.files import write_text

_SECONDS_BETWEEN_LINES = 10
_BARS_AND_COLOURS = re.compile(r"\r[^\r\n]*?(?=\r|\n|\d{4}/\d\d/\d\d )|\x1b\[[\d;]*[A-Za-z]")

_streams = threading.Lock()  # they belong to the whole process


@contextmanager
def transcript(path: Path, label: str) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the count of answers so far, and now and then tells the user."""
    with _streams:
        printed, terminal, spoke = io.StringIO(), sys.stderr, time.monotonic()

        def progress(count: int) -> None:
            nonlocal spoke
            if time.monotonic() - spoke >= _SECONDS_BETWEEN_LINES:
                spoke = time.monotonic()
                print(f"  {label}: {count:,} answers scored", file=terminal, flush=True)

        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                yield progress
        finally:
            lines = _BARS_AND_COLOURS.sub("", printed.getvalue()).splitlines()
            write_text(path, "".join(f"{line}\n" for line in lines if line.strip()))
