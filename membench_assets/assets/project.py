"""A project's config, checked and turned into objects. No dataset is read."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from membench_assets.benchmarks import create_benchmark
from membench_assets.benchmarks.base import Benchmark
from membench_assets.config import ConfigFile, Settings, Workspace, check_name, repeat_name, slug
from membench_assets.errors import MembenchError
from membench_assets.grading.judge import JudgeSettings
from membench_assets.registry import check_known
from membench_assets.stages.readers import SELF, Reader, ReaderSettings
from membench_assets.systems import create_system
from membench_assets.systems.base import System
from membench_assets.types import Split

if TYPE_CHECKING:
    from membench_assets.systems.worker.own_function import OwnFunction

METRICS = "metrics"  # the judge that needs no model
SECTIONS = ("benchmarks", "systems", "readers", "judges", "imports", "regrade", "tune", "evolve", "optimize")

T = TypeVar("T")
S = TypeVar("S", bound=Settings)


class Project:
    def __init__(self, workspace: Workspace, *, benchmarks_only: bool = False) -> None:
        """With `benchmarks_only` the other sections are not read, and none of the user's code is looked at or run."""
        self.workspace = workspace
        self.file = ConfigFile(workspace.config)
        if benchmarks_only:
            self.file.data = {"benchmarks": self.file.data.get("benchmarks")}
        for section in self.file.data:
            self.check_known("section", [section], SECTIONS, section)
        self.benchmarks: dict[str, Benchmark] = self.entries("benchmarks", create_benchmark)
        if not self.benchmarks:
            raise self.file.error(("benchmarks",), "name at least one benchmark")
        self.specs = {name: benchmark.spec() for name, benchmark in self.benchmarks.items()}
        self.loaders: dict[str, OwnFunction | None] = {}
        for name, benchmark in () if benchmarks_only else self.benchmarks.items():
            with self.file.at("benchmarks", name):
                self.loaders[name] = benchmark.own_code(workspace)
        self.systems: dict[str, System] = self.entries("systems", self._system)
        self.readers: dict[str, Reader] = self.entries("readers", self._reader, reserved={SELF})
        self.judges: dict[str, JudgeSettings] = self.entries("judges", self._judge, reserved={METRICS})
        repeats = [one.repeats for one in self.systems.values()] + [r.settings.repeats for r in self.readers.values()]
        for name in self.readers:
            with self.file.at("readers", name):
                check_name(name, reserved=[repeat_name(number) for number in range(2, max(repeats) + 1)])

    @property
    def is_split(self) -> bool:
        return any(benchmark.tuning is not None for benchmark in self.benchmarks.values())

    def open_split(self, benchmark: str) -> Split | None:
        """The split that unlocked systems run on: `tuning` or `all`. None for a wholly held-out benchmark."""
        if not self.is_split:
            return "all"
        return None if self.benchmarks[benchmark].tuning is None else "tuning"

    def splits(self, benchmark: str) -> list[Split]:
        splits = [split] if (split := self.open_split(benchmark)) else []
        return [*splits, "heldout"] if self.is_split and self.benchmarks[benchmark].tuning != 1 else splits

    def section(self, name: str, shape: type[S]) -> S | None:
        """A section that is one group of settings, if the config has it."""
        with self.file.at(name):
            return shape.model_validate(self.file.data[name]) if name in self.file.data else None

    def entries(
        self, section: str, create: Callable[[str, Mapping[str, Any]], T], reserved: Collection[str] = ()
    ) -> dict[str, T]:
        """A section of named entries, each made by `create(name, settings)`. A list names entries with no settings."""
        written = self.file.data.get(section) or {}
        if isinstance(written, list) and all(isinstance(name, str) for name in written):
            written = dict.fromkeys(written)
        if not isinstance(written, dict):
            raise self.file.error((section,), "expected one `name: {settings}` on each line")
        made: dict[str, T] = {}
        for name, settings in written.items():
            with self.file.at(section, name):
                check_name(slug(name) if section == "benchmarks" else name, made, reserved)
                if not isinstance(settings, dict | None):
                    raise MembenchError(f"expected `key: value` settings, not {settings!r:.80}")
                made[name] = create(name, settings or {})
        return made

    def check_known(self, what: str, names: Iterable[str] | None, known: Collection[str], *place: str) -> None:
        with self.file.at(*place):
            check_known(what, known, *names or ())

    def narrowed(self, names: Collection[str] | None) -> list[str]:
        """The benchmarks that a `benchmarks:` key names, or all of them if it is unset."""
        return [name for name in self.benchmarks if names is None or name in names]

    def _system(self, name: str, written: Mapping[str, Any]) -> System:
        system = create_system(name, written)
        self.check_known("benchmark", system.benchmarks, self.benchmarks, "systems", name, "benchmarks")
        system.code(self.workspace)  # a class that cannot be found is an error in the config
        return system

    def _reader(self, name: str, written: Mapping[str, Any]) -> Reader:
        settings = ReaderSettings.model_validate(written)
        self.check_known("benchmark", settings.benchmarks, self.benchmarks, "readers", name, "benchmarks")
        imports = self.entries("imports", lambda _, written: written)  # a ranking among them is read like a system
        self.check_known("system", settings.systems, [*self.systems, *imports], "readers", name, "systems")
        if isinstance(settings.prompt, dict):
            self.check_known("benchmark", settings.prompt, self.benchmarks, "readers", name, "prompt")
        with self.file.at("readers", name, "prompt"):
            templates = {
                benchmark: settings.template(self.workspace, benchmark, self.specs[benchmark].prompt)
                for benchmark in self.narrowed(settings.benchmarks)
            }
        return Reader(name, settings, templates)

    def _judge(self, name: str, written: Mapping[str, Any]) -> JudgeSettings:
        settings = JudgeSettings.model_validate(written)
        self.check_known("benchmark", settings.benchmarks, self.benchmarks, "judges", name, "benchmarks")
        if isinstance(settings.protocol, dict):
            self.check_known("benchmark", settings.protocol, self.benchmarks, "judges", name, "protocol")
        return settings
