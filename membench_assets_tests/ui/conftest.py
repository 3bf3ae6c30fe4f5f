import pytest

from membench_assets_tests.ui.webserver import running_ui


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    with running_ui(tmp_path_factory.mktemp("ui") / "project") as running:
        yield running
