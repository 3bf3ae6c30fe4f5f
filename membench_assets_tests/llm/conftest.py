import pytest

from membench_assets.config import Workspace
from membench_assets.llm import batches, credentials, retries
from membench_assets.llm.services import SERVICES
from membench_assets_tests.llm.asking import VENDORS


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(params=VENDORS)
def vendor(request):
    return VENDORS[request.param]


@pytest.fixture(autouse=True)
def quick_and_keyless(request, monkeypatch):
    if request.node.get_closest_marker("live"):
        return
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.002)
    monkeypatch.setattr(batches, "FIRST_POLL_SECONDS", 0.01)
    monkeypatch.setattr(credentials, "_secrets", set())
    monkeypatch.setattr(credentials, "_private_urls", {})
    monkeypatch.delenv("MEMBENCH_CACHE_URL", raising=False)
    for service in SERVICES.values():
        for name in service.url_variables + service.key_variables:
            monkeypatch.delenv(name, raising=False)
