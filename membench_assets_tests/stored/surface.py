"""Records what users' programs can rely on: `python -m membench_assets_tests.stored.surface NAME`.

Add a record at each release. Never replace one: every later release must offer all that each of them lists.
"""

import ast
import dis
import enum
import importlib
import inspect
import json
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path
from typing import TypeVar, get_origin
from unittest import mock

import click
from click.testing import CliRunner
from pydantic import BaseModel

import membench_assets
from membench_assets.cli import main
from membench_assets_tests.projects import SAMPLE, Project
from membench_assets_tests.stored.kit import unpack

PACKAGE = membench_assets.__name__
ARCHIVE = "features-1"  # its project has every kind of asset

# Evolved pipelines may import any public name that these modules define.
_SYSTEMS = "asking base blocks context dense hybrid_signals keywords notes ranking rlm_store search speakers words"
OPEN_MODULES = ["config", "llm", "llm.embedding", "store.files", "templates", "types"]
OPEN_MODULES += [f"systems.{name}" for name in _SYSTEMS.split()]

_SPECIAL_METHODS = {"__call__", "__contains__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}
_STRANGER = "@@@"  # like no key, so that the error lists them all

_SECTIONS_OF_ENTRIES = ("readers", "judges", "imports", "optimize")
# What an entry must have. Without it, the missing key would be reported before a wrong choice.
_MODEL = {"model": "openai:model"}
_REQUIRED = {
    **dict.fromkeys(("readers", "judges"), _MODEL),
    **{kind: {"ingest": _MODEL} for kind in ("entity", "triples", "graphiti")},
    "imports": {"benchmark": "sample", "path": "sample.json"},
    "optimize": {},
    "http": {"base_url": "http://127.0.0.1"},
    "evolved": {"path": "pipeline.py"},
    "needles": {"haystack": "pg"},
}


def commands():
    """Each command, and each of its arguments by position and of its options by longest flag."""
    found, context = {}, click.Context(main)
    listed = {f"membench {name}": main.get_command(context, name) for name in main.list_commands(context)}
    for name, command in {"membench": main, **listed}.items():
        required, position = [], 0
        for parameter in command.get_params(click.Context(command, context, **command.context_settings)):
            info = parameter.to_info_dict()
            if isinstance(parameter, click.Argument):
                position += 1
                key, facts = f"#{position}", {"name": parameter.human_readable_name}
            else:
                key, facts = max(info["opts"], key=len), {"flags": sorted(info["opts"] + info["secondary_opts"])}
            kind = "flag" if info.get("is_flag") else info["type"]["param_type"]
            facts["kind"] = kind + (" repeated" if info["multiple"] or info["nargs"] == -1 else "")
            facts["default"] = json.dumps(info["default"], default=str)
            facts |= {limit: info["type"][limit] for limit in ("min", "max", "case_sensitive") if limit in info["type"]}
            if "choices" in info["type"]:
                facts["choices"] = sorted(info["type"]["choices"])
            found[f"{name} {key}"] = facts
            required += [key] if info["required"] else []
        found[name] = {"required": " ".join(required)}
    return found


def config(project):
    """The kinds, keys and choices that `membench plan` offers in place of a wrong one."""
    system, benchmark = ("systems", "one"), ("benchmarks", "one")

    def names(place, entry):
        return _offered(project, _at(place, entry))

    def keys(place, entry, *inside, flat=()):
        return {"keys": sorted(_keys(project, _at(place, entry), (*place, *inside), {"kind", "dataset", *flat}))}

    found = {"sections": {"keys": names((), {_STRANGER: 0})}}
    found |= {f"section {name}": keys((name, "one"), _REQUIRED[name]) for name in _SECTIONS_OF_ENTRIES}
    found |= {f"section {name}": keys((name,), {}) for name in ("regrade", "evolve")}
    for kind in [*names(system, {"kind": _STRANGER}), "module:Class"]:
        found[f"system {kind}"] = keys(system, {"kind": kind, **_REQUIRED.get(kind, {})})
    for key in ("model", "embedder"):
        found[f"system evolved, ingest.{key}"] = keys(
            system, {"kind": "evolved", **_REQUIRED["evolved"]}, "ingest", key
        )
    shared = names(benchmark, {"dataset": "mmlu", _STRANGER: 0})  # one look inside these is enough
    for name in names(benchmark, {"dataset": _STRANGER}):
        entry = {"dataset": name, **_REQUIRED.get(name, {})}
        found[f"benchmark {name}"] = keys(benchmark, entry, flat=() if name == "mmlu" else shared)
    for key in ("pairs", "similarity"):
        found[f"benchmark needles, {key}"] = keys(benchmark, {"dataset": "needles", **_REQUIRED["needles"]}, key, 0)
    for name in names(benchmark, {"format": _STRANGER}):
        found[f"format {name}"] = keys(benchmark, {**SAMPLE, "format": name})
    for kind in names(benchmark, {"dataset": "needles", "haystack": _STRANGER}):
        found[f"haystack {kind}"] = keys(benchmark, {"dataset": "needles", "haystack": {"kind": kind}}, "haystack")
    for name in names(benchmark, {**SAMPLE, "scorers": [_STRANGER]}):
        found[f"scorer {name}"] = keys(benchmark, SAMPLE, "scorers", name)
    return found


def _keys(project, written, place, flat):
    """`key`, `key.inner` and `key=choice`, for each key at this place. Keys in `flat` are not looked into."""
    for key in _offered(project, _at(place, {_STRANGER: 0}, written)):
        yield key
        if key not in flat and not key.startswith("="):
            inner = _keys(project, written, (*place, key), flat)
            yield from (key + (one if one.startswith("=") else f".{one}") for one in inner)


def _at(place, value, written=None):
    """A copy of `written` with `value` at this place. Two mappings are merged, and 0 stands for a list."""
    if place[:1] == (0,):
        return [_at(place[1:], value)]
    written = written if isinstance(written, dict) else {}
    return written | ({place[0]: _at(place[1:], value, written.get(place[0]))} if place else value)


def _offered(project, written):
    """The names, or each `=choice`, that `plan` lists when it refuses the stranger in this config."""
    project.config = {"benchmarks": {"sample": SAMPLE}, "readers": {"one": _MODEL}} | written
    project.save()
    error = CliRunner().invoke(main, ["plan"], env={"MEMBENCH_PROJECT": str(project.root)}).stderr
    if names := re.search(rf"`{_STRANGER}`; choose from ([^(\n]*)", error):
        return sorted(names[1].strip().split(", "))
    choices = re.search(rf"expected ((?:'[^']*'|\d+|, )+ or \S+), not {{'{_STRANGER}'", error)
    return [f"={one}" for one in re.findall(r"[^', ]+", choices[1].replace(" or ", " "))] if choices else []


def dagster(project):
    """What the project's code location defines."""
    with mock.patch.dict(os.environ, MEMBENCH_PROJECT=str(project.root)):
        defs = runpy.run_module(f"{PACKAGE}.definitions")["defs"]
    graph, found = defs.resolve_asset_graph(), {}
    for key in graph.get_all_asset_keys():
        node = graph.get(key)
        found[f"asset {key.to_user_string()}"] = {
            "group": node.group_name,
            "op": node.assets_def.op.name if node.is_executable else None,
            "parents": sorted(parent.to_user_string() for parent in node.parent_keys),
            "partitions": sorted(node.partitions_def.get_partition_keys()) if node.partitions_def else [],
        }
    found |= {f"check {key.to_user_string()}": {} for key in graph.asset_check_keys}
    found |= {f"job {job.name}": {"ops": sorted(node.name for node in job.nodes)} for job in defs.jobs}
    found |= {f"schedule {one.name}": {"job": one.job_name} for one in defs.schedules}
    found |= {f"sensor {one.name}": {"job": one.job_name} for one in defs.sensors if one.targets}
    found |= {f"resource {name}": {"keys": sorted(type(one).model_fields)} for name, one in defs.resources.items()}
    return found


def python_names(starts):
    """`module:name` for each name that is exported, or that an evolved pipeline may import.

    The docs import only names of the package's own `__all__`. `starts` holds the pipelines that searches begin with.
    """
    names, root = {f"{PACKAGE}.cli:main"}, Path(membench_assets.__file__).parent
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        inner = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
        defined = set(_defined(ast.parse(path.read_bytes())))
        if "__all__" in defined or inner in OPEN_MODULES:
            module = importlib.import_module(f"{PACKAGE}.{inner}".rstrip("."))
            public = [name for name in defined if inner in OPEN_MODULES and not name.startswith("_")]
            public = [name for name in public if not isinstance(getattr(module, name), TypeVar)]
            names |= {f"{module.__name__}:{name}" for name in [*public, *getattr(module, "__all__", ())]}
    for path in starts.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(PACKAGE):
                names |= {f"{node.module}:{alias.name}" for alias in node.names}
    return names


def _defined(tree):
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield from (one.id for one in ast.walk(target) if isinstance(one, ast.Name))


def python(names):
    """Each of these names that exists, with its signature, and with its attributes and methods if it is a class."""
    found = {}
    for name in names:
        module, _, attribute = name.partition(":")
        try:
            value = getattr(importlib.import_module(module), attribute)
        except (ImportError, AttributeError):
            continue
        if inspect.isclass(value) and not get_origin(value):
            found[name] = _class(value)
        else:
            found[name] = {"()": _signature(value)} if inspect.isroutine(value) else {}
    return found


def _class(cls):
    facts, attributes = {}, set()
    for base in (one for one in cls.__mro__ if one.__module__.partition(".")[0] == PACKAGE):
        attributes |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(init := vars(base).get("__init__")):
            attributes |= {one.argval for one in dis.get_instructions(init) if one.opname == "STORE_ATTR"}
    if issubclass(cls, BaseModel):  # its own signature depends on whether it has been used yet
        fields = (key if field.is_required() else f"{key}=..." for key, field in cls.model_fields.items())
        facts["()"] = f"(*, {', '.join(fields)})" if cls.model_fields else "()"
        attributes -= {"model_config", "model_post_init"}
    elif issubclass(cls, enum.Enum):
        facts["values"] = sorted(f"{member.name}={member.value}" for member in cls)
        attributes -= set(cls.__members__)
    elif not issubclass(cls, BaseException) and not getattr(cls, "_is_protocol", False):
        facts["()"] = _signature(cls)
    public = {name for name in attributes if not name.startswith("_") or name in _SPECIAL_METHODS}
    methods = {
        name for name in public if inspect.isfunction(found := getattr(cls, name, None)) or inspect.ismethod(found)
    }
    facts |= {f"{name}()": _signature(getattr(cls, name)) for name in methods}
    return facts | {"attributes": sorted(public - methods)}


def _signature(function):
    """As it is written, without annotations and with `...` for each default."""
    parameters = [
        one.replace(annotation=one.empty, default=one.empty if one.default is one.empty else ...)
        for one in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def lost(recorded, now):
    """What `recorded` lists and `now` does not offer. A list may grow, and a signature may take more."""
    problems = [f"{name} is gone" for name in recorded if name not in now]
    for name in recorded.keys() & now.keys():
        for fact, before in recorded[name].items():
            after = now[name].get(fact)
            if isinstance(before, list):
                problems += [f"{name}: {fact} lacks {one}" for one in before if one not in (after or ())]
            elif not (after and _takes_every_call(before, after) if fact.endswith("()") else after == before):
                problems.append(f"{name}: {fact} was {before}, and is {after}")
    return sorted(problems)


def _takes_every_call(before, after):
    old, new = (_parameters(signature) for signature in (before, after))
    for name, (position, by_name, optional) in old.items():
        if name not in new:
            return False
        position_now, by_name_now, optional_now = new[name]
        if position not in (None, position_now) or by_name > by_name_now or optional > optional_now:
            return False
    return all(optional for name, (_, _, optional) in new.items() if name not in old)


def _parameters(signature):
    """For each parameter: its position if it has one, whether it can be given by name, and whether it is optional."""
    given = ast.parse(f"def f{signature}: pass").body[0].args
    positional = given.posonlyargs + given.args
    required = len(positional) - len(given.defaults)
    found = {one.arg: (n, one in given.args, n >= required) for n, one in enumerate(positional)}
    for one, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        found[one.arg] = (None, True, default is not None)
    found |= {"*": (len(positional), False, True)} if given.vararg else {}
    return found | ({"**": (None, False, True)} if given.kwarg else {})


def record(path):
    with tempfile.TemporaryDirectory() as folder:
        stored = unpack(ARCHIVE, Path(folder, "stored"))
        parts = {
            "commands": commands(),
            "config": config(Project(Path(folder, "empty"))),
            "dagster": dagster(stored),
            "python": python(python_names(stored.root / "starts")),
        }

    def lines(part):
        return ",\n".join(f" {json.dumps(name)}: {json.dumps(part[name], sort_keys=True)}" for name in sorted(part))

    with path.open("x") as file:
        file.write("{" + ",\n".join(f'"{name}": {{\n{lines(part)}\n}}' for name, part in parts.items()) + "}\n")


if __name__ == "__main__":
    record(Path(__file__).with_name(f"{sys.argv[1]}.json"))
