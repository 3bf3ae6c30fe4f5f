"""Lets a loader clean its text more thoroughly than a release did, and still give a locked project the locked data."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from membench_assets.benchmarks.base import Benchmark

_KEY = "cleaning"
_FIRST, _LATEST = 1, 2


class Cleaned(Benchmark):
    # 1 removes only the notes' leading numbers. A lock that does not record it has 1.
    #: `2` removes BEAM's notes and your rows' blank items, which `1` leaves; by default the latest lock's, or 2
    cleaning: Literal[1, 2] | None = None

    _locked_cleaning: int | None = None

    @property
    def cleans_fully(self) -> bool:
        return (self.cleaning or self._locked_cleaning) != _FIRST

    def as_locked(self, settings: Mapping[str, Any]) -> Self:
        locked = self.model_copy()
        locked._locked_cleaning = settings.get(_KEY, _FIRST)
        return locked

    def implied_settings(self) -> dict[str, Any]:
        return {_KEY: _LATEST} if self.cleans_fully else {}
