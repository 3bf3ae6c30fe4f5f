"""Haystacks: one small file each, and one line here."""

from abc import ABC
from collections.abc import Mapping, Sequence

from membench_assets.benchmarks.base import Haystack
from membench_assets.benchmarks.needles.pairs import NeedlePair, built_in_pairs
from membench_assets.registry import Registry, unknown


class NeedleHaystack(Haystack, ABC):
    kind: str  #: may stand alone, as in `haystack: pg`; by default `folder`, given a `path`

    def pairs(self) -> Sequence[NeedlePair]:
        """The pairs for a benchmark that lists none of its own."""
        return built_in_pairs(self.kind)


KINDS: Registry[type[NeedleHaystack]] = Registry(
    "haystack",
    __name__,
    {
        "pg": "essays:Essays",
        "arxiv": "arxiv:Abstracts",
        "code": "code:Code",
        "code_perturbed": "code:PerturbedCode",
        "folder": "folder:Folder",
    },
)


def create_haystack(written: object) -> NeedleHaystack:
    """A haystack is written as its kind, or as settings with a `kind`. A `path` alone means a folder."""
    settings = dict(written) if isinstance(written, Mapping) else {"kind": written}
    kind = str(settings.get("kind", "folder" if "path" in settings else "")).lower().replace("-", "_")
    if kind not in KINDS:
        raise ValueError(unknown("kind of haystack", kind, KINDS) + " (a folder of your own is `{path: FOLDER}`)")
    return KINDS[kind].model_validate({**settings, "kind": kind})
