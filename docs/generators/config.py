"""The page of config keys, from the settings models and the `#:` comments on their fields.

A comment that ends in `; by default ...` says what an unset key stands for, and `:meta private:` hides a key.
Fields with the same comment share a line. Meanings are comments because a change to the syntax tree of a built-in
system closes users' held-out rounds.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from sphinx.pycode import ModuleAnalyzer

from membench_assets.batching import grouped
from membench_assets.benchmarks import BUILT_IN, FORMATS
from membench_assets.benchmarks.base import Benchmark
from membench_assets.benchmarks.needles import haystacks
from membench_assets.benchmarks.own_loader import OwnLoader
from membench_assets.benchmarks.sources import OwnFile
from membench_assets.benchmarks.standard import SETS, create_standard_set
from membench_assets.benchmarks.standard.benchmark import StandardSet
from membench_assets.config import Settings
from membench_assets.grading import SCORERS
from membench_assets.grading.base import Scorer
from membench_assets.grading.judge import JudgeSettings
from membench_assets.grading.protocol import Protocol
from membench_assets.grading.scorers.own import OwnScorer
from membench_assets.llm.embedding import Embedder
from membench_assets.llm.settings import ModelSettings, Price
from membench_assets.registry import Registry
from membench_assets.stages.imports.settings import Import
from membench_assets.stages.readers import ReaderSettings
from membench_assets.systems import KINDS
from membench_assets.systems.base import System
from membench_assets.systems.gateway.settings import GatewaySettings
from membench_assets.systems.worker.plugin import Plugin
from membench_assets.systems.worker.process_settings import ProcessSettings
from membench_assets.tuning.evolve.settings import EvolveSettings
from membench_assets.tuning.optimize.settings import OptimizeSettings
from membench_assets.workflows.regrading import RegradeSettings

_HEAD = """\
# Config keys

<!-- `make docs` generates this page from the `#:` comments in the settings models. -->

Defaults are in parentheses. A linked key is explained where it leads. An edit of the keys after "Outdate nothing"
leaves every result as it is."""
_LONGEST_DEFAULT = 70  # characters
_IN_RECIPES_BY_CONTENT = {"kendall_tau", "prompt", "protocol"}  # `OPERATIONAL`, yet a change outdates results
_MIXED_IN = (ModelSettings, ProcessSettings)  # bases that a section's place on the page does not imply


@dataclass(frozen=True)
class Key:
    path: str
    owner: type  # the class that has its comment
    meaning: str
    default: str
    link: str  # the anchor of the section whose keys it takes
    outdates: bool = field(compare=False)

    def label(self, home: str = "", *, with_default: bool = True) -> str:
        link = self.link or home
        name = f"[`{self.path}`](#{link})" if link else f"`{self.path}`"
        return f"{name} ({self.default})" if self.default and with_default else name


@dataclass(frozen=True, eq=False)
class Section:
    heading: str
    model: type[Settings]
    intro: str = ""
    kinds: Mapping[str, type[Settings]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.heading.lstrip("# ")

    @property
    def anchor(self) -> str:
        return re.sub(r"[^\w -]", "", self.title.lower()).replace(" ", "-")

    @cached_property
    def subsections(self) -> list["Section"]:
        return [Section(f"### `{name}`", model) for name, model in self.kinds.items()]


def render() -> str:
    """The whole page. Raise `ValueError` if a key has no meaning."""
    return "\n\n".join([_HEAD, *Page(_sections()).blocks()]) + "\n"


def _sections() -> list[Section]:
    def kinds(registry: Registry[Any], prefix: str = "") -> dict[str, type[Settings]]:
        return {prefix + name: registry[name] for name in registry}

    sets = {name: type(create_standard_set(name, {})) for name in SETS}
    arguments = "Any other key is an argument of your function or constructor."
    return [
        Section(
            "## Benchmarks",
            Benchmark,
            "`dataset`, or else the entry's name, chooses a built-in; `format` chooses a file's format. "
            "Filters apply within each split, and only one of `first`, `sample` and `per_type` may be set.",
            kinds(BUILT_IN) | kinds(FORMATS, "format: "),
        ),
        Section("### Your own file", OwnFile, "For every `format` above:"),
        Section("### Haystacks", haystacks.NeedleHaystack, kinds=kinds(haystacks.KINDS)),
        Section("### Standard sets", StandardSet, kinds={k: v for k, v in sets.items() if v is not StandardSet}),
        Section("### Your own loader", OwnLoader, arguments),
        Section("## Scorers", Scorer, kinds=kinds(SCORERS)),
        Section("### Your own scorer", OwnScorer, arguments),
        Section("## Systems", System, kinds=kinds(KINDS)),
        Section("### Your own class", Plugin),
        Section("### Processes", ProcessSettings),
        Section("### Gateway", GatewaySettings, "Give `model`, `embedder` or both."),
        Section("## Models", ModelSettings, "Outside `readers` and `judges`, a name alone will do."),
        Section("### Prices", Price),
        Section("## Embedders", Embedder, "A name alone will do."),
        Section("## Readers", ReaderSettings),
        Section("## Judges", JudgeSettings),
        Section("## Protocols", Protocol, "The keys of a judge's protocol file."),
        Section("## Imports", Import),
        Section("## Evolve", EvolveSettings),
        Section("## Optimize", OptimizeSettings, "Each entry is named after its reader."),
        Section("## Regrade", RegradeSettings),
    ]


class Page:
    """Explains each key in one section, and links to that from the others that have it."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._sections = sections
        anchors = {section.model: section.anchor for section in sections}
        every = [one for section in sections for one in (section, *section.subsections)]
        self._keys = {one: list(_keys(one.model, anchors)) for one in every}

    def blocks(self) -> Iterator[str]:
        for section in self._sections:
            yield from filter(None, [section.heading, section.intro, *self._body(section)])
            alike = grouped(section.subsections, lambda kind: tuple(self._added(kind)))
            if bare := alike.pop((), None):
                yield f"With no keys of their own: {', '.join(kind.title for kind in bare)}."
            for first, *others in alike.values():
                same = f"The same for {', '.join(kind.title for kind in others)}." if others else ""
                yield from filter(None, [first.heading, same, *self._body(first)])

    def _bases(self, section: Section) -> list[Section]:
        return [one for one in self._sections if one.model in section.model.__mro__[1:]]

    def _inherited(self, section: Section) -> list[Key]:
        return [key for base in self._bases(section) for key in self._keys[base]]

    def _added(self, section: Section) -> list[Key]:
        """The keys that a section adds to its bases, or changes."""
        inherited = self._inherited(section)
        return [key for key in self._keys[section] if key not in inherited]

    def _home(self, key: Key) -> tuple[Section, Key]:
        """Where a key is explained, and the key as it stands there."""
        sections = sorted(self._keys, key=lambda one: one.model is not key.owner)
        candidates = ((one, other) for one in sections for other in self._keys[one])
        return next((one, other) for one, other in candidates if (other.path, other.owner) == (key.path, key.owner))

    def _body(self, section: Section) -> list[str]:
        here, also = [], []
        for key in self._added(section):
            home, there = self._home(key)
            if home is section:
                here.append(key)
            else:
                also.append(key.label(home.anchor, with_default=key != there or bool(key.link)))
        bases = [base for base in self._bases(section) if base.model in _MIXED_IN]
        also += [f"the keys of [{base.title}](#{base.anchor})" for base in bases]
        marked = {key.path for key in self._inherited(section) if not key.outdates}
        free = [f"`{key.path}`" for key in self._keys[section] if not key.outdates and key.path not in marked]
        notes = [f"{lead}: {', '.join(parts)}." for lead, parts in (("Also", also), ("Outdate nothing", free)) if parts]
        return ["\n".join(map(_item, grouped(here, lambda key: key.meaning).values())), " ".join(notes)]


def _item(keys: Sequence[Key]) -> str:
    """One list item for keys with the same meaning."""
    if len(keys) > 1 and keys[0].default and len({key.default for key in keys}) == 1:
        names = f"{', '.join(key.label(with_default=False) for key in keys)} ({keys[0].default})"
    else:
        names = ", ".join(key.label() for key in keys)
    return f"- {names}: {keys[0].meaning}."


def _keys(model: type[Settings], anchors: Mapping[type[Settings], str], prefix: str = "") -> Iterator[Key]:
    """A model's keys, with those of each nested group that has no section of its own."""
    free = (model.OPERATIONAL | {"price"}) - _IN_RECIPES_BY_CONTENT
    for name, info in model.model_fields.items():
        path = prefix + (info.alias or name)
        owner, comment = _comment(model, name)
        if comment == ":meta private:":
            continue
        meaning, _, unset = comment.partition("; by default ")
        parts = list(_parts(info.annotation))
        group = next((one for one in parts if isinstance(one, type) and issubclass(one, Settings)), None)
        if group and group not in anchors:
            yield Key(path, owner, meaning, unset, "", name not in free)
            yield from _keys(group, anchors, f"{path}.")
            continue
        choices = [_written(value) for one in parts if get_origin(one) is Literal for value in get_args(one)]
        default = _default(info, unset)
        if len(choices) == 1:
            default = f"always {default}"
        elif any(choice.strip("`") not in re.findall(r"`(.+?)`", meaning) for choice in choices if choice != default):
            meaning += f": {', '.join(choices[:-1])} or {choices[-1]}"
        yield Key(path, owner, meaning, default, anchors[group] if group else "", name not in free)


def _comment(model: type[Settings], name: str) -> tuple[type, str]:
    """The nearest class that has a `#:` comment on a field, and that comment."""
    for owner in model.__mro__:
        if name in getattr(owner, "model_fields", ()):
            comments = ModuleAnalyzer.for_module(owner.__module__).find_attr_docs()
            if lines := comments.get((owner.__qualname__, name)):
                return owner, " ".join(lines).strip()
    raise ValueError(f"{model.__module__}.{model.__qualname__}.{name} has no meaning. Give it a `#:` comment.")


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _default(info: FieldInfo, unset: str) -> str:
    """The default, with the upper limit if there is one."""
    if info.is_required():
        return unset or "required"
    value = info.get_default(call_default_factory=True)
    written = unset if value in (None, "", (), {}) else _written(value)
    return ", ".join([written, *(f"up to {one.le:,}" for one in info.metadata if hasattr(one, "le"))])


def _written(value: Any) -> str:
    """A value as the config writes it."""
    if isinstance(value, Embedder):
        value = value.model
    if isinstance(value, int | float):
        return json.dumps(value)
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else "built in"
