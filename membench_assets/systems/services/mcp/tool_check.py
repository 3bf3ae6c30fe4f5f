"""Compares the config's calls with the tools that a server lists, before any history is sent."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from membench_assets.errors import raise_if_any
from membench_assets.registry import unknown
from membench_assets.systems.services.mcp.additions import additions, values_of
from membench_assets.systems.services.mcp.placeholders import fill
from membench_assets.systems.services.mcp.settings import McpSettings
from membench_assets.types import Item

Schema = Mapping[str, Any]

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def check_tools(system: McpSettings, tools: Mapping[str, Schema]) -> None:
    problems = [
        f"{key}: {problem}"
        for key, tool, arguments in _trial_calls(system)
        for problem in _problems(tools, tool, arguments)
    ]
    raise_if_any(problems)


def _trial_calls(system: McpSettings) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each call, with a made-up value for every placeholder."""
    date = datetime(2020, 1, 1)
    item = Item(0, "text", speaker="speaker", date=date, user="user")
    [addition] = additions(system.ingest, [item], "namespace")
    yield "ingest", system.ingest.tool, addition.arguments
    recall = system.recall
    values = {"namespace": "namespace", "question": "question", "date": date.isoformat(), "user": "user"}
    yield "recall", recall.tool, fill(recall.arguments, values | {"k": recall.k, "budget": recall.budget_tokens})
    for key, call in system.namespace_calls.items():
        yield key, call.tool, fill(call.arguments, values)
    if delete := system.delete:
        # The server's own id goes back as it came, so its type is not known here.
        yield "delete", delete.tool, fill(delete.arguments, values_of(item, "namespace") | {"stored_id": ...})


def _problems(tools: Mapping[str, Schema], tool: str, arguments: Mapping[str, Any]) -> Iterator[str]:
    if tool not in tools:
        yield unknown("tool", tool, tools)
        return
    schema = tools[tool]
    known = schema.get("properties") or {}
    # Most servers ignore an argument that they do not know, and a misspelt namespace would then mix the cases.
    closed = not schema.get("additionalProperties", not known)
    for name, value in arguments.items():
        if name not in known:
            if closed:
                yield f"`{tool}`: {unknown('argument', name, known)}"
        elif isinstance(known[name], Mapping) and type(value) in _TYPES and (misfit := _misfit(value, known[name])):
            yield f"`{name}` of `{tool}` {misfit}"
    for name in schema.get("required") or ():
        if name not in arguments:
            yield f"`{tool}` needs the argument `{name}`"


def _misfit(value: Any, schema: Schema) -> str | None:
    """Only types and bounds are checked: a made-up value says nothing of patterns or lengths."""
    options = [option.get("type") if isinstance(option, Mapping) else None for option in schema.get("anyOf", [schema])]
    allowed = {name for option in options for name in (option if isinstance(option, list) else [option])}
    given = _TYPES[type(value)]
    if None not in allowed and given not in allowed and not (given == "integer" and "number" in allowed):
        hint = '; "{id!s}" sends a placeholder as text' if "string" in allowed else ""
        return f"must be of type {' or '.join(sorted(map(str, allowed - {'null'})))}, not {given}{hint}"
    if given in ("integer", "number") and isinstance(most := schema.get("maximum"), int | float) and value > most:
        return f"is {value}, and may be {most} at most"
    return None
