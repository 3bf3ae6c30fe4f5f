"""Answers and grades that were made elsewhere, matched to a benchmark's questions."""

from membench_assets.stages.imports.settings import Import
from membench_assets.stages.imports.stage import (
    VERSION,
    Imported,
    Published,
    detect_format,
    holt_grade_files,
    import_answers,
)

__all__ = ["VERSION", "Import", "Imported", "Published", "detect_format", "holt_grade_files", "import_answers"]
