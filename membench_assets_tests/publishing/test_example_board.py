import os
import subprocess
import sys
from pathlib import Path

import pytest

from membench_assets_tests.projects import ROOT
from membench_assets_tests.reporting.browsing import browsing, cells

pytestmark = pytest.mark.publishing


def test_the_example_board_shows_our_systems_and_the_published_runs(mirror, chromium, tmp_path):
    """With two keyword systems on the tuning split, since all of them take a quarter of an hour."""
    environment = {"MEMBENCH_MIRROR": str(mirror), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    part = ["--system", "bm25", "--system", "bm25-1000", "--split", "tuning"]
    subprocess.run([ROOT / "examples/board/build.sh", tmp_path, *part], env=os.environ | environment, check=True)
    with browsing(chromium) as visit:
        page = visit(tmp_path / "site/index.html")
        assert [(row[1], row[3].split()[0]) for row in cells(page.locator(".grid").first)] == [
            ("bm25", "69.8"),
            ("bm25-1000", "59.8"),
        ]
        apart = cells(page.locator("h3:text('Not ranked') ~ .grid"))
    own_grades = {row[0].split()[0]: row[5].split()[0] for row in apart if row[2] == "accuracy"}
    assert own_grades == {"zep": "75.1", "memobase": "75.8", "full-context-short": "74.3", "full-context-steps": "92.6"}
