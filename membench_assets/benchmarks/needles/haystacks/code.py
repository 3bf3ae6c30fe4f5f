"""Open-source code: requests and Flask as they are, and Django's cache package under other names."""

from collections.abc import Iterator, Sequence

from pydantic import Field, field_validator

from membench_assets.benchmarks.needles.haystacks import NeedleHaystack
from membench_assets.benchmarks.needles.haystacks.packages import modules, wheel
from membench_assets.benchmarks.needles.haystacks.perturb import Perturbation
from membench_assets.benchmarks.needles.pairs import NeedlePair
from membench_assets.config import Workspace
from membench_assets.types import Document

REQUESTS = wheel("requests", "2.32.5", "2462f94637a34fd532264295e186976db0f5d453d1cdd31473c85a6a161affb6", 64_738)
FLASK = wheel("flask", "3.1.2", "ca1d8112ec8a6158cc29ea4858963350011b5c846a414cdb7a954aa9e967d03c", 103_308)
DJANGO = wheel("django", "5.2.7", "59a13a6515f787dec9d97a0438cd2efac78c8aca1c80025244b0fe507fe0754b", 8_307_145)

CHANGES = {
    "BaseCache": "BenderCache",
    "LocMemCache": "FryCache",
    "FileBasedCache": "LeelaCache",
    "DatabaseCache": "HermesCache",
    "DummyCache": "ZoidbergCache",
    "django": "planet_express",
    "timeout": "nibbler",
    "max_entries": "scruffy_limit",
    "cull_frequency": "kif_ratio",
    "key_prefix": "slurm_tag",
    "300": "719",
    "max_entries=300": "417",
    "cull_frequency=3": "13",
}


class Code(NeedleHaystack):
    def documents(self, workspace: Workspace) -> Iterator[Document]:
        yield from modules(REQUESTS, "requests", workspace)
        yield from modules(FLASK, "flask", workspace)


class PerturbedCode(NeedleHaystack):
    changes: dict[str, str] = Field(default=CHANGES, max_length=1000)  #: maps old names and numbers to new ones

    @field_validator("changes")
    @classmethod
    def _valid_changes(cls, changes: dict[str, str]) -> dict[str, str]:
        Perturbation(changes)
        return changes

    def documents(self, workspace: Workspace) -> Iterator[Document]:
        return Perturbation(self.changes).code(modules(DJANGO, "django/core/cache", workspace))

    def pairs(self) -> Sequence[NeedlePair]:
        """The pairs on Django's defaults, with `changes` applied. Unchanged ones are dropped: models know them."""
        change = Perturbation(self.changes).text
        return [
            NeedlePair(id=pair.id, question=change(pair.question), needle=change(pair.text), answer=number)
            for pair in super().pairs()
            if (number := change(pair.answer).split()[-1]) != pair.answer.split()[-1]
        ]
