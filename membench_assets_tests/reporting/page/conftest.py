import pytest

from membench_assets_tests.reporting.browsing import browsing


@pytest.fixture
def show(chromium, tmp_path):
    with browsing(chromium) as visit:

        def opened(made, address="", **media):
            (tmp_path / "report.html").write_text(made.html(), encoding="utf-8")
            return visit(tmp_path / "report.html", address, **media)

        yield opened
