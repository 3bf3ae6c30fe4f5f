"""Adds an entry to `membench.yaml`, and leaves its comments and layout as they are."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import yaml

from membench_assets.errors import MembenchError


def with_entry(path: Path, section: str, name: str, settings: Mapping[str, Any]) -> str:
    """The config's text with `name: settings` at the end of `section`."""
    try:
        before = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:  # YAML itself also reads UTF-16
        raise MembenchError(f"Cannot edit {path}, which is not UTF-8. Save the file as UTF-8.") from None
    text, data = before.replace("\r\n", "\n").rstrip("\n") + "\n", yaml.safe_load(before)
    root = cast(yaml.MappingNode, yaml.compose(text, yaml.SafeLoader))  # the config has been loaded before
    key, value = next(((key, value) for key, value in root.value if key.value == section), (None, None))
    # JSON is YAML, and keeps a config that is itself JSON as it is.
    entry = json.dumps({name: settings}) if root.flow_style else _flow({name: settings})
    line = entry[1:-1]
    if isinstance(value, yaml.MappingNode):
        text = _added(text, value, line)
    elif key is None:
        text = _added(text, root, f'"{section}": {entry}') if root.flow_style else f"{text}{section}:\n  {line}\n"
    else:  # a heading with nothing under it
        end = text.index("\n", key.end_mark.index)
        text = f"{text[:end]}\n{' ' * (key.start_mark.column + 2)}{line}{text[end:]}"

    try:
        as_meant = yaml.safe_load(text) == {**data, section: {**(data.get(section) or {}), name: settings}}
    except (yaml.YAMLError, TypeError):
        as_meant = False
    if not as_meant:
        raise MembenchError(f"Cannot edit {path} as it is laid out. Add this under `{section}:` yourself:\n  {line}")
    return text.replace("\n", "\r\n") if "\r\n" in before else text


def _flow(value: Mapping[str, Any]) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 30).strip()


def _added(text: str, mapping: yaml.MappingNode, entry: str) -> str:
    if mapping.flow_style:
        at = mapping.value[-1][1].end_mark.index if mapping.value else mapping.end_mark.index - 1
        return f"{text[:at]}{', ' if mapping.value else ''}{entry}{text[at:]}"
    last: yaml.Node = mapping
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    at = text.index("\n", last.end_mark.index - 1)
    return f"{text[:at]}\n{' ' * mapping.value[0][0].start_mark.column}{entry}{text[at:]}"
