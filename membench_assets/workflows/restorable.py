"""What a bundle holds so that a teammate can go on from it: recalls, usage, and readers' and judges' replies."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from membench_assets.assets.answers import Answers
from membench_assets.assets.grades import JudgeGrades
from membench_assets.assets.graph import Graph
from membench_assets.assets.memories import Memories
from membench_assets.assets.recalls import Recalls, ingest_usage_path
from membench_assets.engine.artifact import Artifact, RowsArtifact
from membench_assets.engine.state import States
from membench_assets.hygiene.bundle import REPLIES, RESTORE
from membench_assets.llm.providers.base import Completion
from membench_assets.llm.replay import ReplayClient
from membench_assets.progress import say
from membench_assets.store.files import packed


def open_artifacts(graph: Graph) -> list[Artifact]:
    """Those of systems and imports, and all above them, parents first. A held-out round travels in `splits/`."""
    own = {artifact for system in graph.systems if not system.round for artifact in system.artifacts}
    own = own.union(*(artifact.ancestors for artifact in own))
    return [artifact for artifact in graph.artifacts if artifact in own]


def own_files(artifact: Artifact) -> list[Path]:
    """Its output first. Errors can quote the dataset, and are not among them."""
    if not isinstance(artifact, RowsArtifact) or artifact.key[-1] == "haystacks":
        return []
    ingests = [ingest_usage_path(artifact.output)] if isinstance(artifact, Recalls) else []
    return [artifact.output, artifact.usage_path, *ingests]


def packed_name(graph: Graph, path: Path) -> str:
    return f"{RESTORE}/{path.relative_to(graph.workspace.results).as_posix()}.gz"


def files_to_restore(graph: Graph, states: States, *, with_recalled_text: bool) -> Iterator[tuple[str, bytes]]:
    """Each with its name in the bundle. A recall with text of the system's own may quote the dataset."""
    replies: dict[str, Completion] = {}
    for artifact in filter(states.made, open_artifacts(graph)):
        files = own_files(artifact)
        if isinstance(artifact, Recalls) and not with_recalled_text and _has_text(artifact):
            say(f"The bundle leaves out {artifact}, which hold text. `restore` needs --with-recalled-text for them.")
            continue
        # The first repeat's answers and grades are among the bundle's results.
        published = not isinstance(artifact, Memories | Recalls) and not _is_further(graph, artifact)
        for path in (path for path in files[published:] if path.exists()):
            yield packed_name(graph, path), gzip.compress(path.read_bytes(), mtime=0)
        replies |= _replies(artifact)
    if replies:
        yield REPLIES, packed(replies)


def _has_text(recalls: Recalls) -> bool:
    return any(row.prompt or any(passage.text for passage in row.passages) for row in recalls.rows())


def _is_further(graph: Graph, artifact: Artifact) -> bool:
    return any(system.repeat_with(artifact) is not system for system in graph.systems)


def _replies(artifact: Artifact) -> dict[str, Completion]:
    """Nothing records which replies a step took, so it is gone through again."""
    if not isinstance(artifact, Answers | JudgeGrades):
        return {}
    with ReplayClient(artifact.workspace, artifact.repeat) as calls:
        if isinstance(artifact, Answers):
            artifact.answering.answer(artifact.questions.read(), artifact.recalls.rows(), calls, str(artifact))
        else:
            artifact.grader.grade(artifact.questions.read(), artifact.answers.rows(), calls, str(artifact))
    return calls.replies
