"""Carries out the parent's commands: imports a class, makes its instance and calls it."""

from __future__ import annotations

import importlib
import inspect
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from .function import Function
from .harness import Harness, Requester
from .importer import Importer
from .instance import Instance, features_of
from .vocabulary import MembenchError

_OWN_COMMANDS = ("import", "pipeline", "members", "make", "function", "close")


class Runner:
    def __init__(self, request: Requester) -> None:
        self._harness = Harness(request)
        self._importer = Importer("", {}, ())
        self._project = ""
        self._module: Any = None
        self._instance: Instance | Function | None = None

    def run(self, command: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
        """One of its own commands, or else a call of the instance. Returns `Done` or `Raised`."""
        self._importer.running = True
        try:
            if command in _OWN_COMMANDS:
                result = {"type": "Done", "value": getattr(self, f"_{command}")(*arguments)}
            else:
                assert self._instance
                result = {"type": "Done", "value": self._instance.call(command, *arguments)}
        except (Exception, SystemExit) as error:
            result = self._raised(error)
        self._importer.running = False
        return {**result, "loaded": self._importer.newly_loaded()}

    def finish(self) -> None:
        """Also closes an instance that the parent has not, as after Ctrl-C."""
        if (result := self.run("close", ()))["type"] == "Raised":
            print(result["trace"], file=sys.stderr)
        self._importer.remove()

    def _import(self, module: str, project: str, files: Any, in_project: Any, path: list[str]) -> None:
        sys.path[:] = path
        self._project, self._importer = project, Importer(project, files, in_project)
        self._importer.running = True
        self._importer.install()
        self._module = importlib.import_module(module)

    def _pipeline(self, module: str, sources: dict[str, str]) -> None:
        """Import from the sandbox's scratch folder, where it first writes these files."""
        for name, text in sources.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        files = {name: (str(Path.cwd() / name), text.encode()) for name, text in sources.items()}
        self._import(module, str(Path.cwd()), files, {Path(Path(name).parts[0]).stem for name in sources}, sys.path[:])

    def _members(self, name: str) -> dict[str, Any]:
        """The attributes of the class, or None if there is none of this name, and what the module has instead."""
        found = getattr(self._module, name, None)
        classes = [key for key, value in vars(self._module).items() if inspect.isclass(value)]
        functions = [key for key, value in vars(self._module).items() if inspect.isfunction(value)]
        attributes = [*dir(found), *(f"<{feature}>" for feature in features_of(found))]
        with suppress(TypeError, ValueError):  # it is no class, or has no signature
            attributes += [f"({name})" for name in inspect.signature(found).parameters]  # type: ignore[arg-type]
        return {"attributes": attributes if callable(found) else None, "classes": classes, "functions": functions}

    def _make(self, name: str, given: dict[str, Any], offered: dict[str, Any], returns: str, system: Any) -> Any:
        """`offered` are arguments that it gets only by naming them. `system` is for a pipeline that is a `System`."""
        found, base = getattr(self._module, name), sys.modules.get("membench_assets.systems.base")
        about = {"expects": False, "passage_limit": offered.get("k") if system else None}
        if system and base and inspect.isclass(found) and issubclass(found, base.System):
            # By name, since an import statement here would make a circle of the worker's two sides.
            opened = importlib.import_module("membench_assets.systems.worker.pipeline_system").opened
            own, limit = opened(found, *system, self._harness)
            about = {"expects": True, "passage_limit": limit}
        else:
            own = found(**self._arguments(found, name, given, {**offered, "harness": self._harness}))
        self._instance = Instance(own, returns, "add" if about["expects"] else "ingest")
        return {"name": self._instance.name, "stateless": self._instance.stateless, **about}

    def _function(self, name: str, *arguments: Any) -> Any:
        """Make a loader or a scorer, and say which values it wants with each call."""
        self._instance = function = Function(getattr(self._module, name), *arguments)
        return function.named, function.takes_any

    def _close(self) -> None:
        instance, self._instance = self._instance, None
        if instance:
            instance.call("close")

    def _arguments(self, found: Any, name: str, given: dict[str, Any], offered: dict[str, Any]) -> dict[str, Any]:
        signature = inspect.signature(found)
        arguments = {key: value for key, value in offered.items() if key in signature.parameters and value} | given
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise MembenchError(
                f"{self._module.__name__}:{name}{signature} does not fit the keys under `ingest` and `recall` "
                f"in the config: {error}."
            ) from None
        return arguments

    def _raised(self, error: BaseException) -> dict[str, Any]:
        """With the last line of the user's code that it passed through."""
        kinds = [kind.__name__ for kind in type(error).__mro__]
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._importer.own]
        place = f" ({frames[-1].filename.removeprefix(self._project + '/')}:{frames[-1].lineno})" if frames else ""
        summary = str(error) if isinstance(error, MembenchError) else f"{kinds[0]}: {error}{place}"
        trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        status = getattr(error, "status", None) if "CallFailed" in kinds else None
        return {
            "type": "Raised",
            "error": _unicode(summary),
            "trace": _unicode(trace),
            "kinds": kinds,
            "status": status,
        }


def _unicode(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
