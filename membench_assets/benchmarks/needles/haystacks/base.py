"""What every needle test's haystack provides."""

from abc import ABC
from collections.abc import Sequence

from membench_assets.benchmarks.base import Haystack
from membench_assets.benchmarks.needles.pairs import NeedlePair, built_in_pairs


class NeedleHaystack(Haystack, ABC):
    kind: str

    def pairs(self) -> Sequence[NeedlePair]:
        """The pairs for a benchmark that lists none of its own."""
        return built_in_pairs(self.kind)
