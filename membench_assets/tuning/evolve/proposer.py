"""Asks a model for one change. Of the unseen questions, its prompt says only whether a change was kept."""

import json
import random
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

from membench_assets import toolkit
from membench_assets.llm import Message, ModelClient, ModelSettings, Request
from membench_assets.llm.embedding import MINILM
from membench_assets.systems.worker.evolved import Evolved
from membench_assets.templates import fill
from membench_assets.tuning.evolve.imports import reference_code
from membench_assets.tuning.evolve.record import Iteration, SearchState, mean_score
from membench_assets.tuning.evolve.stops import Rejected, check_answered
from membench_assets.types import Failure, Status

PROMPT_VERSION = 3  # bump it when a release gives the same state another prompt, as new reference code does

_FAILURES = 8
_HISTORY = 30
_REPLY_TOKENS = 12_000
_BLOCK = re.compile(r"^(`{3,})[^\n`]*\n(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
_GOALS = {"evidence_all": "the share of questions for which it returns every turn of evidence, whole and unchanged"}
_VERDICTS = {"lost": "stopped early, as clearly worse", "no_gain": "no significant gain"}


class Proposal(NamedTuple):
    mutation: str
    source: str


def prompt_for(state: SearchState, system: Evolved, helpers: Mapping[str, str], seed: int) -> str:
    """The prompt for the next iteration. The state decides it, so a resumed iteration finds its reply in the cache."""
    iteration, best = len(state.log) + 1, state.best
    failures = [result.failure for result in best.shown if result.failure]
    chosen = random.Random(f"{seed}/{iteration}").sample(failures, min(_FAILURES, len(failures)))
    models = system.model_names()
    values = {
        "goal": _GOALS.get(state.metric, f"the {state.metric} of the answers that are given from what it recalls"),
        "settings": json.dumps(system.pipeline_settings()),
        "models": json.dumps(models | {"embedder": models["embedder"] or MINILM.model}),
        "budget": str(system.recall.budget_tokens),
        "toolkit": ", ".join(toolkit.__all__),
        "references": "\n\n".join(
            f"It imports {name}, whose code you cannot change:\n\n```python\n{text}```"
            for name, text in {**helpers, **reference_code(best.source)}.items()
        ),
        "score": f"{mean_score(best.shown):.3f}",
        "source": best.source.rstrip(),
        "history": "\n".join(map(_history_entry, state.log[-_HISTORY:])) or "Nothing yet.",
        "failures": "\n\n".join(chosen) or "None.",
        "iteration": str(iteration),
    }
    return fill((files(__package__) / "proposer.txt").read_text(encoding="utf-8"), values)


def propose(calls: ModelClient, model: ModelSettings, prompt: str, seed: int) -> Proposal:
    reply = calls.ask_one(model, Request((Message("user", prompt),), trial=seed, max_tokens=_REPLY_TOKENS))
    if reply.status is not Status.OK:
        check_answered([Failure("", reply.status, reply.error or "")])
        raise Rejected("unreadable", f"the proposer's reply ended as `{reply.status}`")
    return read_proposal(reply.text)


def read_proposal(reply: str) -> Proposal:
    """The source is the longest code block, or else the whole reply, since the client strips an outer fence."""
    text = reply.replace("\r\n", "\n")
    block = max(_BLOCK.finditer(text), key=lambda found: len(found[2]), default=None)
    source = block[2] if block else text
    lines = (line.strip("#*\"' \t") for line in (_BLOCK.sub("", text) + "\n" + source).splitlines())
    return Proposal(next(filter(None, lines), "")[:300], source.rstrip() + "\n")


def _history_entry(row: Iteration) -> str:
    if row.accepted:
        verdict = "KEPT"
    elif row.confirmation_level is not None:
        verdict = "not confirmed"  # its error could quote an unseen question
    else:
        verdict = _VERDICTS.get(row.reason or "", f"rejected: {row.error}")
    scores = "" if row.score is None or row.delta is None else f"score {row.score:.3f} ({row.delta:+.3f}), "
    return f"{row.iteration}. {row.mutation}\n   {scores}{verdict}"
