"""Reads `membench.yaml`, and points at the line that an error is about."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from membench_assets.errors import MembenchError

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with every alias expanded

_HINTS = {"'\\t'": "indent with spaces, not tabs", "expected <block end>": "check the indentation"}

Place = tuple[str | int, ...]


class ConfigFile:
    """The parsed config, with the line of every key."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[tuple[str, ...], int] = {}
        self._values = 0
        self.data: dict[str, Any] = self._read()

    def error(self, place: Place, problem: str) -> MembenchError:
        keys = tuple(str(key) for key in place)
        known = (keys[:length] for length in range(len(keys), 0, -1))
        line = next((self._lines[prefix] for prefix in known if prefix in self._lines), 1)
        return MembenchError(f"{self.path}:{line}: " + (f"{'.'.join(keys)}: " if keys else "") + problem)

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame what goes wrong inside the block on this place in the file."""
        try:
            yield
        except ValidationError as error:
            inner, problem = first_problem(error)
            raise self.error((*place, *inner), problem) from None
        except MembenchError as error:
            if str(error).startswith(f"{self.path}:"):
                raise
            raise self.error(place, str(error)) from None

    def _read(self) -> dict[str, Any]:
        if self.path.stat().st_size > MAX_BYTES:
            raise MembenchError(f"{self.path} is larger than the limit of {MAX_BYTES >> 20} MiB for a config.")
        try:
            loader = yaml.SafeLoader(self.path.read_bytes())
            node = loader.get_single_node()
            if not isinstance(node, yaml.MappingNode):
                raise self.error((), "expected sections such as `benchmarks:` and `systems:`")
            self._index(node, ())
            data: dict[str, Any] = loader.construct_document(node)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = f"{error.problem} {error.context or ''}".strip()
            hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in problem), "")
            raise MembenchError(f"{self.path}:{line}: not valid YAML: {problem}{hint}") from None
        except yaml.reader.ReaderError as error:
            raise MembenchError(f"{self.path}: byte {error.position} is not text. Save the file as UTF-8.") from None
        except RecursionError:
            raise MembenchError(f"{self.path} nests deeper than the limit of {MAX_DEPTH} levels.") from None
        return data

    def _index(self, node: yaml.Node, place: tuple[str, ...]) -> None:
        """Note each key's line. Raise on a repeated key, a date that does not exist, or too many values."""
        self._values += 1
        if len(place) > MAX_DEPTH or self._values > MAX_VALUES:
            raise MembenchError(
                f"{self.path} passes the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values, aliases expanded."
            )
        if isinstance(node, yaml.SequenceNode):
            for position, value in enumerate(node.value):
                self._lines[(*place, str(position))] = value.start_mark.line + 1
                self._index(value, (*place, str(position)))
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                here = (*place, str(key.value))
                first = self._lines.get(here)
                self._lines[here] = key.start_mark.line + 1
                if first is not None:
                    raise self.error(here, f"this key is already on line {first}")
                if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                    key.tag = "tag:yaml.org,2002:str"  # a system named `off` or `2024` is still a name
                self._index(value, here)
        elif isinstance(node, yaml.ScalarNode) and node.tag.endswith(":timestamp"):
            try:
                yaml.constructor.SafeConstructor().construct_yaml_timestamp(node)
            except ValueError as error:
                raise self.error(place, f"`{node.value}` is not a date: {error}") from None


@contextmanager
def blaming(what: str = "", /, **flags: str) -> Iterator[None]:
    """Name the flag or argument `what` in an error, in place of a line in a config that the user never wrote.

    `flags` name the flag behind each key of the settings that are checked inside the block.
    """
    try:
        yield
    except ValidationError as error:
        place, problem = first_problem(error)
        keys = [str(key) for key in place]
        blamed = [what, *keys]
        if keys and keys[0] in flags:  # a position in a list says nothing about a flag, and a key inside it does
            blamed = [flags[keys[0]], *(key for key in place[1:] if isinstance(key, str))]
        raise MembenchError(": ".join(filter(None, (*blamed, problem)))) from None
    except MembenchError as error:
        raise MembenchError(f"{what}: {error}" if what else str(error)) from None


def first_problem(error: ValidationError) -> tuple[Place, str]:
    """The place and plain wording of one problem, an unknown key before any other."""
    problem = min(error.errors(), key=lambda found: found["type"] != "unknown_key")
    # Pydantic adds the member's name to the place when a value fits no member of a union.
    place = tuple(key for key in problem["loc"] if "[" not in str(key) and not str(key).startswith("constrained-"))
    # A value under one of these keys may be a secret that was put in the wrong place.
    secret = any(word in str(key).lower() for key in place for word in ("url", "api_key", "password"))
    given = "" if secret and isinstance(problem["input"], str | list | dict) else f", not {problem['input']!r:.80}"
    match problem["type"]:
        case "unknown_key":
            return (*place, problem["ctx"]["key"]), problem["msg"]
        case "missing":
            return place, "this key is required"
        case "value_error":
            return place, str(problem["ctx"]["error"])
        case "model_type" | "dict_type":
            return place, f"expected `key: value` settings{given}"
    return place, f"{problem['msg'].replace('Input should be', 'expected')}{given}"
