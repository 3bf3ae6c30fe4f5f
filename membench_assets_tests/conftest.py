import os
from pathlib import Path

import pytest

MIRROR = os.environ.get("MEMBENCH_MIRROR")


@pytest.fixture(scope="session")
def mirror():
    """The folder of real benchmarks and published results."""
    if not MIRROR:
        pytest.skip("needs real data: set MEMBENCH_MIRROR to a folder of benchmarks (see docs/development.md)")
    return Path(MIRROR).resolve()
