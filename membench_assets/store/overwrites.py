"""Notes that `--overwrite` was asked of an output, until it is done. A later run then goes on with it."""

from pathlib import Path

from msgspec import Struct

from membench_assets.store.files import read_stored, write_json

FORMAT = 1


class Overwrite(Struct, frozen=True):
    run: str  # only what this run stored may be reused
    cut_short: bool = True  # by a cap or a kill; otherwise every question was asked, and some failed
    format: int = FORMAT


def unfinished_overwrite(output: Path) -> Overwrite | None:
    return read_stored(_path(output), Overwrite, FORMAT)


def begin_overwrite(output: Path, run: str) -> None:
    """One that was cut short goes on in its place, so that its replies are not paid for again."""
    if not ((earlier := unfinished_overwrite(output)) and earlier.cut_short):
        write_json(_path(output), Overwrite(run))


def end_overwrite(output: Path, run: str, *, gaps: bool, cut_short: bool) -> None:
    if gaps:
        write_json(_path(output), Overwrite(run, cut_short))
    else:
        _path(output).unlink(missing_ok=True)


def _path(output: Path) -> Path:
    return output.with_name(f"{output.stem}.overwrite")
