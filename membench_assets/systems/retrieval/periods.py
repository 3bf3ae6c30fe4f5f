"""Reads from a question the days that it asks about: `in May 2023`, `on 4 October`, `two weeks ago`."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

Period = tuple[date, date]  # the first day and the last

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {"a": 1, "an": 1, "couple of": 2, "few": 3} | {word: n for n, word in enumerate(_COUNTS, start=1)}
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_DAY = r"[0-3]?\d(?!\d)"
_TH = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d\b"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = rf"(?P<unit>{'|'.join(_DAYS)})s?\b"
_CALENDAR = re.compile(
    rf"\b(?P<iso>{_YEAR}-[01]\d-[0-3]\d)"
    rf"|\b(?:(?P<before>{_DAY}){_TH} ?(?:of )?)?(?P<month>{'|'.join(_MONTHS)})\b"
    rf"(?: (?P<after>{_DAY}){_TH})?(?:(?:,| of)? ?(?P<year>{_YEAR}))?"
    rf"|\b(?P<alone>{_YEAR})"
)
_AGO = re.compile(rf"\b{_COUNT} {_UNIT} ago\b")
_LAST = re.compile(rf"\b(?:last|past|this) (?:{_COUNT} )?{_UNIT}")
_WEEKDAY = re.compile(rf"\b(?:last|past) (?P<day>{'|'.join(_WEEKDAYS)}|weekend)\b")


def periods(question: str, today: date | None, years: Iterable[int]) -> list[Period]:
    """A date without a year is taken in each of `years`. Relative dates need `today`."""
    text = " ".join(question.lower().split())
    return [*_on_calendar(text, list(years)), *(_before(text, today) if today and today.year > 1000 else ())]


def _on_calendar(text: str, years: list[int]) -> Iterator[Period]:
    for found in _CALENDAR.finditer(text):
        if found["alone"]:
            yield date(int(found["alone"]), 1, 1), date(int(found["alone"]), 12, 31)
        elif found["iso"]:
            yield from _span(*map(int, found["iso"].split("-")))
        elif found[0] != "may" or text.endswith((" in ", " of ", " since ", " during "), 0, found.start()):
            day = found["before"] or found["after"]
            for year in [int(found["year"])] if found["year"] else years:
                yield from _span(year, _MONTHS.index(found["month"]) + 1, int(day) if day else None)


def _span(year: int, month: int, day: int | None) -> list[Period]:
    try:
        first = date(year, month, 1 if day is None else day)
    except ValueError:  # there is no such day
        return []
    return [(first, first if day else first + relativedelta(day=31))]


def _before(text: str, today: date) -> Iterator[Period]:
    def back(far: float, near: float) -> Period:
        return today - timedelta(round(far)), today - timedelta(max(0, round(near)))

    for found in _AGO.finditer(text):
        days, unit = _count(found) * _DAYS[found["unit"]], _DAYS[found["unit"]]
        yield back(days + unit / 2, days - unit / 2)
    for found in _LAST.finditer(text):
        # `last month` may mean the calendar month before this one, which starts up to two months back.
        yield back((_count(found) + (not found["count"] and found[0].startswith("last"))) * _DAYS[found["unit"]], 0)
    for found in _WEEKDAY.finditer(text):
        weekend = found["day"] == "weekend"
        days = (today.weekday() - _WEEKDAYS.index("sunday" if weekend else found["day"])) % 7 or 7
        yield back(days + weekend, days)
    if re.search(r"\byesterday\b", text):
        yield back(1, 1)


def _count(found: re.Match[str]) -> int:
    written = found["count"] or "one"
    return int(written) if written.isdigit() else _NUMBERS[written]
