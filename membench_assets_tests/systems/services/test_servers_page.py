"""The configs of docs/guides/servers.md, run as they are written."""

import re

import yaml

from membench_assets.systems import create_system
from membench_assets.types import Passage
from membench_assets_tests.manual import blocks
from membench_assets_tests.systems.kit import recall
from membench_assets_tests.systems.memory_servers import AddSearchServer, HttpServer, McpServer


def test_each_config(services):
    for block, kind in zip(blocks("guides/servers", "yaml"), (McpServer, AddSearchServer, HttpServer), strict=True):
        with kind() as server:
            [config] = yaml.safe_load(re.sub(r"http://127\.0\.0\.1:[\w/]+", server.url, block))["systems"].values()
            assert recall(create_system("served", config), services, "Who bought a kayak?").passages[0] == Passage(1)
