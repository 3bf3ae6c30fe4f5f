"""How figures are written: for people, and as CSV or JSON for programs."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from membench_assets.reporting.rows import COMBINED, LeaderboardRow
from membench_assets.reporting.text import to_csv, to_json
from membench_assets.types import Status

Format = Literal["table", "md", "csv", "json"]

FEW_CASES = 5
ESTIMATED_PRICE = (
    "A cost marked ~ is an estimate: it uses the vendor's price for a model on another host. "
    "Set the model's `price` to what that host charges."
)

_SPLITS = {"tuning": "tuning split", "heldout": "held-out split", "all": "all cases", COMBINED: "tuning + held-out"}


def serialised(records: Sequence[msgspec.Struct], shape: type[msgspec.Struct], form: Format) -> str:
    """The rows as CSV, or else as JSON."""
    if form == "csv":
        return to_csv(shape.__struct_fields__, map(msgspec.structs.astuple, records))
    return to_json(records)


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def signed(difference: float, low: float, high: float) -> str:
    return f"{100 * difference:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]"


def sizes(counts: Sequence[int]) -> str:
    return f"n = {min(counts):,}" + (f" to {max(counts):,}" if max(counts) > min(counts) else "")


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    if unit == "seconds":
        return f"{value:,.1f} s" if value >= 1 else f"{1000 * value:.{0 if value >= 0.01 else 1}f} ms"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{float(f'{value:.3g}'):.7f}".rstrip("0").rstrip(".")
    return f"${number}" if unit == "usd" else number


def brief(row: LeaderboardRow) -> str:
    """A figure without its interval. A score with gaps is its bounds, never a bare mean."""
    if row.unit != "score":
        return "~" * row.estimated_price + amount(row.value, row.unit) + _warmth(row)
    if row.complete:
        return percent(row.value) + ("" if row.spread is None else f" ±{percent(row.spread)}")
    if not row.n_scored:
        return "not supported" if row.gaps == f"{row.n} {Status.UNSUPPORTED}" else f"0 of {row.n:,} scored"
    return f"{percent(row.bound_low)}-{percent(row.bound_high)} ({row.n_scored:,} of {row.n:,})"


def with_interval(row: LeaderboardRow) -> str:
    if row.unit == "score":
        return f"{brief(row)} [{percent(row.ci_low)}, {percent(row.ci_high)}]" if row.complete else brief(row)
    if row.ci_low == row.ci_high:
        return brief(row)
    value, low, high = (amount(one, row.unit) for one in (row.value, row.ci_low, row.ci_high))
    return f"{'~' * row.estimated_price}{value} [{low}, {high}]{_warmth(row)}"


def _warmth(row: LeaderboardRow) -> str:
    if not row.warm:
        return ""
    return " (warm)" if row.warm == row.n_scored else f" ({row.warm:,} of {row.n_scored:,} warm)"


def plural(count: int, noun: str, several: str = "") -> str:
    return f"{count:,} {noun if count == 1 else several or noun + 's'}"


def split_name(split: str) -> str:
    return _SPLITS[split]


def split_title(benchmark: str, split: str) -> str:
    return f"{benchmark}, {split_name(split)}"
