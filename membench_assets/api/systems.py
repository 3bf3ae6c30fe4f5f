"""Turns each of the `systems` into a system and a reader, before anything is asked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias

from membench_assets.adhoc.shorthand import Entry, model_entry, system_entry
from membench_assets.api import protocols
from membench_assets.api.loops import awaited
from membench_assets.api.proxy import OpenAIProxy
from membench_assets.config import Workspace, blaming
from membench_assets.errors import MembenchError
from membench_assets.stages.readers import ReaderSettings
from membench_assets.systems import create_system
from membench_assets.systems.base import Memory, Services, System
from membench_assets.systems.worker.adapter import adapt
from membench_assets.systems.worker.guest.instance import features_of
from membench_assets.tokens import count_tokens
from membench_assets.types import Feature

AnySystem: TypeAlias = OpenAIProxy | protocols.System | protocols.MemorySystem | str | Mapping[str, Any]
Model: TypeAlias = str | Mapping[str, Any]  # a name, or settings as in the config

_METHODS = ("process", "reset", "ingest", "forget", "query")


class CallerSystem(System):
    """Wraps an object that the caller passed in. It has no source to hash, so nothing that it returns is stored."""

    OPERATIONAL = System.OPERATIONAL | {"memory", "opted"}

    memory: Any
    opted: tuple[Feature, ...] = ()

    def features(self, workspace: Workspace) -> tuple[Feature, ...]:
        return self.opted

    def open(self, services: Services) -> Memory:
        memory: Memory = self.memory
        return memory

    def metered(self) -> bool:
        return False


@dataclass(frozen=True)
class SystemWithReader:
    name: str
    system: System
    reader: ReaderSettings | None


def model_settings(model: Model, *own_keys: str) -> Entry:
    """The entry of a reader or judge. `own_keys` are its keys beyond a model's; their paths are made absolute."""
    settings = {"model": model} if isinstance(model, str) else dict(model)
    own = {key: settings.pop(key) for key in own_keys if settings.get(key) is not None}
    files = {key: Path(value).expanduser() for key, value in own.items() if isinstance(value, str | Path)}
    own |= {key: str(path.resolve()) for key, path in files.items() if path.suffix or path.is_file()}
    return model_entry(str(settings.pop("model", "")), settings.pop("base_url", None), **settings) | own


def systems_with_readers(
    systems: Iterable[AnySystem] | Mapping[str, AnySystem], reader: Model | None, budget_tokens: int | None
) -> list[SystemWithReader]:
    with blaming("reader"):
        model = None if reader is None else model_settings(reader, "prompt")
    if isinstance(systems, str) or not isinstance(systems, Iterable):
        systems = [systems]
    named = list(systems.items()) if isinstance(systems, Mapping) else [(name_of(one), one) for one in systems]
    if not named:
        raise MembenchError("systems: give at least one.")
    made: dict[str, SystemWithReader] = {}
    for name, one in named:
        with blaming(f"systems: {name}"):
            if name in made:
                raise MembenchError("two have this name. Give `systems` as a mapping from names to systems")
            made[name] = _with_reader(name, one, model, {"budget_tokens": budget_tokens} if budget_tokens else {})
    return list(made.values())


def name_of(thing: object) -> str:
    if isinstance(thing, str | Mapping):
        return thing if isinstance(thing, str) else str(thing.get("kind"))
    return str(getattr(thing, "name", None) or getattr(thing, "__name__", type(thing).__name__))


def _with_reader(name: str, given: AnySystem, model: Entry | None, limits: Mapping[str, int]) -> SystemWithReader:
    if isinstance(given, OpenAIProxy):
        proxy = model_settings({**given._model, "prompt": given._prompt}, "prompt") | given._model
        return SystemWithReader(name, create_system("full", {}), ReaderSettings.model_validate(proxy))
    if isinstance(given, str | Mapping):
        settings: Entry = {"kind": given} if isinstance(given, str) else dict(given)
        kind = str(settings.pop("kind", name))
        if ":" in kind:
            raise MembenchError("pass an instance of your class, in place of its name")
        settings["recall"] = {**limits, **(settings.get("recall") or {})}
        system = create_system(name, system_entry(kind, model, **settings))
    elif isinstance(given, type):
        raise MembenchError(f"pass an instance, {given.__name__}(), in place of the class")
    else:
        answers = model is None and hasattr(given, "process") and not hasattr(given, "query")
        returns = getattr(given, "returns", "answer" if answers else "passages")
        memory = adapt(_synchronous(given), returns)
        timeline = {"incremental": getattr(given, "incremental", False) is True, "opted": features_of(given)}
        settings = {"kind": name, "returns": returns, "recall": limits, "memory": memory, **timeline}
        system = CallerSystem.model_validate(settings)
    if system.repeats > 1:
        raise MembenchError("`repeats` needs a project: see `open_project`")
    if system.returns == "prompt" and model is None:
        raise MembenchError("it returns a prompt, so it needs a `reader`")
    reads = model is not None and system.returns != "answer"
    return SystemWithReader(name, system, ReaderSettings.model_validate(model) if reads else None)


def _synchronous(instance: object) -> object:
    """A proxy that awaits the object's `async` methods. It has no `close`: the caller may use the object again."""

    def wrapped(name: str) -> Any:
        method = getattr(instance, name)

        @wraps(method)
        def call(*arguments: Any, **named: Any) -> Any:
            if name != "process":
                return awaited(method(*arguments, **named))
            return _with_tokens_read(arguments[0]["context"], awaited(method(*arguments)))

        return staticmethod(call)

    return type(type(instance).__name__, (), {name: wrapped(name) for name in _METHODS if hasattr(instance, name)})()


def _with_tokens_read(given: str, result: Any) -> Any:
    """Count the `context` that comes with a `response` as the tokens read, unless it is just the input passed back."""
    if not isinstance(result, Mapping):
        return result
    response, context = result.get("response"), result.get("context")
    if isinstance(response, str) and isinstance(context, str) and context != given:
        return {**result, "response": {"text": response, "context_tokens": count_tokens(context)}}
    return result
