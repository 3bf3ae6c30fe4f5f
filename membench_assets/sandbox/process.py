"""A child process that exchanges lines of JSON with its parent, within limits."""

import json
import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Self, cast

_BLOCK = 1 << 16
_PRINTED_TAIL = 2000


@dataclass(frozen=True)
class Limits:
    """What a process may use. It is always one process: in the sandbox it cannot start another."""

    seconds: float = 30  # by the clock, for each `send` or `receive`
    cpu_seconds: int | None = None  # over its whole life
    memory: int = 2 << 30  # bytes of address space
    disk: int = 64 << 20  # bytes in its scratch folder
    output: int = 1 << 20  # bytes, sent and printed, for each message


class Stopped(Exception):
    """The process ended, passed a limit or sent invalid JSON. It is no longer running."""


class Process:
    """A running script. Use it from one thread at a time, and close it."""

    def __init__(self, child: subprocess.Popen[bytes], limits: Limits) -> None:
        self.limits = limits
        self._child = child
        self._input, self._messages, self._prints = (
            cast(IO[bytes], pipe) for pipe in (child.stdin, child.stdout, child.stderr)
        )
        os.set_blocking(self._input.fileno(), False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._messages, selectors.EVENT_READ)
        self._selector.register(self._prints, selectors.EVENT_READ)
        self._unread = bytearray()
        self._whole_lines = 0
        self._printed = b""
        self._output = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(self, message: Any) -> Any:
        self.send(message)
        return self.receive()

    def send(self, message: Any) -> None:
        deadline = self._deadline()
        unsent = memoryview(json.dumps(message).encode() + b"\n")
        self._selector.register(self._input, selectors.EVENT_WRITE)
        while unsent:
            if self._wait(deadline):
                try:
                    unsent = unsent[os.write(self._input.fileno(), unsent[:_BLOCK]) :]
                except BrokenPipeError:
                    raise self._stop("stopped reading") from None
        self._selector.unregister(self._input)

    def receive(self) -> Any:
        """The next message. It comes from untrusted code, so check its shape before use."""
        deadline = self._deadline()
        while not self._whole_lines:
            if not self._selector.get_map():
                raise self._stop("ended")
            self._wait(deadline)
        line, _, self._unread = self._unread.partition(b"\n")
        self._whole_lines -= 1
        self._output = len(self._unread)
        try:
            return json.loads(line)
        except (ValueError, RecursionError):
            raise self._stop("sent a message that is not JSON") from None

    def close(self) -> None:
        if self._child.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # what macOS says of a group that has ended
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
        for resource in (self._selector, self._input, self._messages, self._prints):
            resource.close()

    def _deadline(self) -> float:
        if self._child.returncode is not None:
            raise Stopped("the process was already stopped")
        return time.monotonic() + self.limits.seconds

    def _wait(self, deadline: float) -> bool:
        """Read what the process has written. Returns whether it can be written to."""
        if (left := deadline - time.monotonic()) <= 0:
            raise self._stop(f"passed the limit of {self.limits.seconds:g} seconds")
        writable = False
        for key, _ in self._selector.select(left):
            if key.fileobj is self._input:
                writable = True
                continue
            block = os.read(key.fd, _BLOCK)
            self._output += len(block)
            if not block:
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._messages:
                self._unread += block
                self._whole_lines += block.count(b"\n")
            else:
                self._printed = (self._printed + block)[-_PRINTED_TAIL:]
        if self._output > self.limits.output:
            raise self._stop(f"passed the limit of {self.limits.output:,} bytes of output")
        return writable

    def _stop(self, what: str) -> Stopped:
        self.close()
        printed = self._printed.decode(errors="replace").strip()
        return Stopped(f"the process {what}" + (f"; it last printed:\n{printed}" if printed else ""))
