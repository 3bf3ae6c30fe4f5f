import os

import pytest

from membench_assets.config import Workspace
from membench_assets.llm import ModelClient
from membench_assets.systems.base import Services
from membench_assets_tests.systems.kit import ModelServer

# membench turns these off itself. They are set here too, so that no fault in it can make a test report to anyone.
os.environ["MEM0_TELEMETRY"] = "False"
os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"


@pytest.fixture
def services(tmp_path):
    workspace = Workspace(tmp_path)
    with ModelClient(workspace) as calls:
        yield Services(workspace, calls)


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server
