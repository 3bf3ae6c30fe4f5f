"""A project's folder, its `membench.yaml`, and the base of every group of settings in it."""

from membench_assets.config.file import ConfigFile, blaming
from membench_assets.config.names import check_name, repeat_name, slug
from membench_assets.config.settings import AssetKeys, Names, Repeats, Settings
from membench_assets.config.workspace import Workspace

__all__ = [
    "AssetKeys",
    "ConfigFile",
    "Names",
    "Repeats",
    "Settings",
    "Workspace",
    "blaming",
    "check_name",
    "repeat_name",
    "slug",
]
