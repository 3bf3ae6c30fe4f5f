"""A part of the report, as any module can hand it over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from membench_assets.reporting.text import Table

Chart = Any  # of Altair, which is slow to import


@dataclass(frozen=True)
class Section:
    """Plain text throughout: each format does its own escaping."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    charts: Mapping[str, Chart] = field(default_factory=dict)  # by a name that suits a file
