import os
import shutil
import signal
from pathlib import Path

import pytest

MIRROR = os.environ.get("MEMBENCH_MIRROR")
IN_MEMORY = Path("/dev/shm")


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored. Dagster would copy that to SIGTERM, for every child too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Dagster syncs its history to disk at every event, which on a slow disk takes a fifth of the tests' time.
    memory = os.statvfs(IN_MEMORY) if IN_MEMORY.is_dir() else None
    if memory and memory.f_bavail * memory.f_frsize > 1 << 30 and not memory.f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(IN_MEMORY))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")
    parser.addoption("--pictures", action="store_true", help="Replace the tutorial's pictures.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unskipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unskipped((yield), collector.config)


def _unskipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def mirror():
    """The folder of real benchmarks and published results."""
    if not MIRROR:
        pytest.skip("needs real data: set MEMBENCH_MIRROR to a folder of benchmarks (see docs/guides/development.md)")
    return Path(MIRROR).resolve()


@pytest.fixture(autouse=True)
def _no_project_from_outside(monkeypatch):
    for name in ("MEMBENCH_PROJECT", "MEMBENCH_ENV", "DAGSTER_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    from membench_assets_tests.projects import Project

    return Project(tmp_path / "project")


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome") or playwright.chromium.executable_path
        if not shutil.which(path):
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path)
