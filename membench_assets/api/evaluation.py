"""What an evaluation returns."""

from dataclasses import dataclass

import polars as pl

from membench_assets.reporting.rows import OVERALL


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Printing it shows the leaderboard's table."""

    rows: pl.DataFrame  # one for each system and question
    leaderboard: pl.DataFrame  # one row for each system, metric and question type
    _table: str

    @property
    def summary(self) -> pl.DataFrame:
        """The leaderboard's overall figures, each with its n and 95% interval."""
        return self.leaderboard.filter(pl.col("question_type") == OVERALL).drop("question_type")

    @property
    def complete(self) -> bool:
        """Whether every question that can have a score has one."""
        return bool(self.rows["status"].is_in(["ok", "unscorable"]).all())

    def __repr__(self) -> str:
        return self._table
