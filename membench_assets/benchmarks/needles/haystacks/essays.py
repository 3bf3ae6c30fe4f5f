"""Paul Graham's essays, as Greg Kamradt's original needle test has them."""

import hashlib
from collections.abc import Iterator
from importlib.resources import files

from membench_assets.benchmarks.needles.haystacks import NeedleHaystack
from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.download import Pin, fetch, mirror_folder
from membench_assets.store.records import read_records
from membench_assets.types import Document

_SOURCE = (
    "https://raw.githubusercontent.com/gkamradt/LLMTest_NeedleInAHaystack/"
    "7b90d285651b68d39a94f3d3bd3672f84192c989/needlehaystack/PaulGrahamEssays"
)
BUNDLE = "niah/paul_graham_essays.jsonl.gz"  # a mirror may hold them all in one file, as lines of {name, text}


def pins() -> dict[str, Pin]:
    lines = map(str.split, files(__package__).joinpath("essays.txt").read_text().splitlines())
    return {
        name: Pin(f"{_SOURCE}/{name}.txt", sha256, f"niah/essays/{name}.txt", int(size)) for sha256, size, name in lines
    }


class Essays(NeedleHaystack):
    def documents(self, workspace: Workspace) -> Iterator[Document]:
        mirror = mirror_folder(workspace)
        if not (mirror and (mirror / BUNDLE).is_file()):
            yield from (Document(name, fetch(pin, workspace).read_bytes().decode()) for name, pin in pins().items())
            return
        texts = {essay.name: essay.text for essay in (row.shaped(Document) for row in read_records(mirror / BUNDLE))}
        for name, pin in pins().items():
            if hashlib.sha256(texts.get(name, "").encode()).hexdigest() != pin.sha256:
                raise MembenchError(
                    f"{mirror / BUNDLE} does not hold the pinned text of `{name}`, which is at {pin.url}. "
                    "Replace the file, or delete it to download the essays."
                )
            yield Document(name, texts[name])
