import socket

import pytest

from membench_assets_tests.benchmarks.standard.hub import Hub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Points the real `datasets` and `huggingface_hub` at an empty loopback hub, with no mirror and no token."""
    import datasets
    from huggingface_hub import HfFileSystem, constants

    server = Hub()
    lookup = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a request left for {host}")
        return lookup(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    for variable in ("MEMBENCH_MIRROR", "HF_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    file_url = "/{repo_id}/resolve/{revision}/{filename}"
    for module, name, value in [
        (constants, "ENDPOINT", server.url),
        (constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + file_url),
        (constants, "HF_HUB_CACHE", str(tmp_path / "hub")),
        (constants, "HF_TOKEN_PATH", str(tmp_path / "token")),
        (constants, "HF_HUB_OFFLINE", False),
        (constants, "HF_HUB_DISABLE_TELEMETRY", True),
        (datasets.config, "HF_ENDPOINT", server.url),
        (datasets.config, "HF_HUB_OFFLINE", False),
        (datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
        (datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets"),
    ]:
        monkeypatch.setattr(module, name, value)
    HfFileSystem.clear_instance_cache()
    yield server
    server.close()
