"""The chapters and sections of the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from membench_assets.reporting.charts import Chart
from membench_assets.reporting.text import Table

__all__ = ["Chapter", "Chart", "Section"]


@dataclass(frozen=True)
class Section:
    """A titled part of the report. Its text is plain: each format does its own escaping."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    charts: Mapping[str, Chart] = field(default_factory=dict)  # by a name that suits a file
    details: Sequence[Table] = ()  # folded away on the page
    paragraphs: Sequence[str] = ()  # to be read or pasted as they are


@dataclass(frozen=True)
class Chapter:
    name: str  # suits a file, and a link
    title: str
    sections: Sequence[Section]
