"""Dates as datasets and people write them."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from membench_assets.store.records import Record

_WEEKDAY = re.compile(r"\([A-Za-z]+\)")  # LongMemEval writes `2023/05/30 (Tue) 23:40`
_YEAR_FIRST = re.compile(r"\b\d{4}[-/.]\d\d?[-/.]\d|^\d{8}")
_MAX_CHARS = 100


def read_date(written: str, record: Record, field: str) -> datetime:
    """A date with no time zone; one that has a zone is given in UTC. Nothing is guessed or taken from the clock."""
    try:
        return _parse(written.strip())
    except ValueError as error:
        raise record.error(f"{field}: {written!r:.60} {error}. Write it like 2023-05-08 13:56.") from None


@lru_cache(maxsize=4096)
def _parse(written: str) -> datetime:
    from dateutil.parser import parse

    if len(written) > _MAX_CHARS:
        raise ValueError("is not a date")
    text = _WEEKDAY.sub(" ", written)
    try:
        # The two defaults differ in year, month and day, so a missing part shows as a difference.
        date = parse(text, default=datetime(2000, 1, 1))
        whole = date == parse(text, default=datetime(2004, 3, 20))
        certain = _YEAR_FIRST.search(text) or date == parse(text, default=date, dayfirst=True)
        date = date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date") from None
    if not whole:
        raise ValueError("lacks a day, month or year")
    if not certain:
        raise ValueError("could have the day or the month first")
    return date
