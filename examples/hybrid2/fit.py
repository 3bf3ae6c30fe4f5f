"""Fits `hybrid2`'s weights to this project's tuning splits, or cross-validates them. It reads no held-out question."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from scipy.optimize import Bounds, minimize
from scipy.special import logsumexp

from membench_assets.engine.steps import Launch
from membench_assets.llm import ModelClient
from membench_assets.reporting.text import Table, to_markdown
from membench_assets.stages.evidence import in_headline
from membench_assets.store.files import write_json
from membench_assets.systems.base import Services
from membench_assets.systems.baselines.hybrid2.network import WEIGHTS, Network
from membench_assets.systems.baselines.hybrid2.signals import IDEAS, NAMES, table
from membench_assets.systems.baselines.hybrid2.system import Hybrid2, Hybrid2Recall
from membench_assets.systems.retrieval.ranking import Picker
from membench_assets.workflows.loading import load_graph
from membench_assets.workflows.refresh import refresh, run_here

HIDDEN, DECAY, STEPS = 12, 0.01, 80
LIKELY, SAMPLED = 250, 60  # of a question's items: the first hop's best, and a sample that stands for the rest
BUDGETS = {"locomo": (3500, 1000), "longmemeval-s": (1000,)}  # and else 6,000
FOLDS = 4
# More of these never lowers a score, so that the weights behave on histories unlike the tuning ones.
RISING = ("first_hop", "keywords", "speaker", "date", "meaning", "similar", "similar_near", "similar_far")
KEPT = 0.5  # the least weight of the first hop, which the hidden layer would flatten among the best matches


@dataclass(frozen=True, eq=False)
class Example:
    benchmark: str
    fold: int
    signals: np.ndarray  # a row for each item, in the order of NAMES
    evidence: list[int]
    picker: Picker

    @property
    def family(self) -> str:
        """BEAM's two sizes count as one benchmark."""
        return self.benchmark.partition("-")[0]


Scored = dict[Example, np.ndarray]  # a score for each item


def examples(project: Path) -> Iterator[Example]:
    graph, system = load_graph(project), Hybrid2(kind="hybrid2")
    splits = {name: graph.questions(name, "tuning") for name in graph.datasets}
    refresh(graph, run_here, Launch(), targets=splits.values())
    with ModelClient(graph.workspace) as calls:
        memory = system.open(Services(graph.workspace, calls))
        for name, split in splits.items():
            questions = split.read()
            for number, (case, golds) in enumerate(questions.by_case()):
                memory.ingest(history := questions.history(case))
                pairs = zip(case.questions, golds, strict=True)
                asked = [(one.query, gold) for one, gold in pairs if in_headline(gold)]
                memory.expect([query for query, _ in asked])
                picker = Picker(history)
                for place, (query, gold) in enumerate(asked):
                    signals = memory.signals(np.arange(len(history)), query)
                    fold = (number if questions.cases[1:] else place) % FOLDS  # by history, if there are several
                    yield Example(name, fold, table(signals).astype(np.float32), list(gold.evidence), picker)


def sampled(example: Example, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Its evidence first, and the logarithm of the number of items that each row stands for."""
    ranked = np.argsort(-example.signals[:, NAMES.index("first_hop")], kind="stable")
    others = ranked[~np.isin(ranked, example.evidence)]
    likely, rest = np.split(others, [LIKELY - len(example.evidence)])
    chosen = random.choice(rest, min(SAMPLED, len(rest)), replace=False)
    rows = np.concatenate([example.evidence, likely, chosen])
    stands_for = np.full(LIKELY + SAMPLED, -1e4)
    stands_for[: len(rows)] = 0
    stands_for[len(rows) - len(chosen) : len(rows)] = np.log(max(len(rest), 1) / max(len(chosen), 1))
    return np.resize(rows, LIKELY + SAMPLED), stands_for


def fit(found: Sequence[Example], names: Sequence[str] = NAMES, hidden: int = HIDDEN) -> Network:
    """The weights under which the evidence is likeliest among a history's items. Each benchmark counts the same."""
    random, columns = np.random.default_rng(0), [NAMES.index(one) for one in names]
    sizes = Counter(one.family for one in found)
    samples = [sampled(one, random) for one in found]
    signals = np.stack([one.signals[rows][:, columns] for one, (rows, _) in zip(found, samples, strict=True)])
    mean, spread = signals.mean(axis=(0, 1), dtype=float), signals.std(axis=(0, 1), dtype=float) + 0.01
    shares = [
        (np.arange(LIKELY + SAMPLED) < len(one.evidence)) / len(one.evidence) / sizes[one.family] for one in found
    ]
    inputs, stands_for, wanted = (
        torch.tensor(np.array(one), dtype=torch.float32)
        for one in ((signals - mean) / spread, [own for _, own in samples], np.array(shares) / len(sizes))
    )
    parts = [len(names), len(names) * hidden, hidden, hidden]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights = torch.tensor(values, dtype=torch.float32, requires_grad=True)
        direct, inner, biases, outputs = weights.split(parts)
        scores = inputs @ direct + torch.tanh(inputs @ inner.view(len(names), hidden) + biases) @ outputs
        decay = DECAY * (weights[len(names) :].square().sum() + direct.square().sum() / 10) / 2
        total = decay - (wanted * (scores + stands_for).log_softmax(1)).sum()
        total.backward()
        return total.item(), weights.grad.double().numpy()

    rising = np.isin(names, RISING)
    least = np.where([*rising, *np.repeat(rising, hidden), *[False] * hidden, *[True] * hidden], 0, -np.inf)
    least[names.index("first_hop")] = KEPT * spread[names.index("first_hop")]
    start = random.normal(0, 0.1, sum(parts))
    start = np.where(least < 0, start, least + abs(start))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(least), options={"maxiter": STEPS}).x
    # The weights are for standardised signals, and are stored for the signals as they come.
    direct, inner, biases, outputs = np.split(best, np.cumsum(parts)[:-1])
    inner = inner.reshape(len(names), hidden) / spread[:, None]
    rounded = [one.round(4).tolist() for one in (direct / spread, inner, biases - mean @ inner, outputs)]
    return Network(*(dict(zip(names, one, strict=True)) for one in rounded[:2]), *rounded[2:])


def unseen_scores(found: Sequence[Example], part: Callable[[Example], object], **options: Any) -> Scored:
    """Each example's scores from weights that were fitted without its part."""
    scores = {}
    for left_out in dict.fromkeys(map(part, found)):
        network = fit([one for one in found if part(one) != left_out], **options)
        columns = [NAMES.index(name) for name in network.direct]
        scores |= {one: network.scores(one.signals[:, columns]) for one in found if part(one) == left_out}
    return {one: scores[one] for one in found}


def row(name: str, scores: Scored, **settings: float) -> dict[str, str]:
    """The share of questions with all their evidence, its mean, the mean share of evidence, and the loss."""
    recalled, losses = {}, {}
    for one, own in scores.items():
        losses.setdefault(one.family, []).append(logsumexp(own) - own[one.evidence].mean())
        for budget in BUDGETS.get(one.benchmark, (6000,)):
            recall = Hybrid2Recall(budget_tokens=budget, **settings)
            kept = {passage.item for passage in one.picker.pick(recall.ranking(own, one.picker.tokens), recall)}
            recalled.setdefault(f"{one.benchmark} {budget}", []).append(
                np.mean([item in kept for item in one.evidence])
            )
    whole = {column: np.mean(np.array(shares) == 1) for column, shares in recalled.items()}
    figures = whole | {"mean": np.mean([*whole.values()]), "share": np.mean([*map(np.mean, recalled.values())])}
    loss = np.mean([*map(np.mean, losses.values())])
    return {"": name, **{column: f"{100 * value:.1f}" for column, value in figures.items()}, "loss": f"{loss:.3f}"}


def ablation(found: Sequence[Example]) -> Iterator[dict[str, str]]:
    def by_fold(**options: Any) -> Scored:
        return unseen_scores(found, lambda one: one.fold, **options)

    whole = by_fold()
    yield row("all", whole)
    yield row("no gain per token", whole, length_penalty=0)
    yield row("no hidden layer", by_fold(hidden=0))
    for idea, left_out in IDEAS.items():
        yield row(f"no {idea}", by_fold(names=[name for name in NAMES if name not in left_out]))
    yield row("each benchmark left out of the fit", unseen_scores(found, lambda one: one.family))


@click.command()
@click.option("--check", is_flag=True, help="Print the cross-validated ablation, and write no weights.")
@click.option("--project", type=click.Path(path_type=Path), default=Path(__file__).parent)
@click.option("--out", type=click.Path(path_type=Path), default=WEIGHTS)
def main(check: bool, project: Path, out: Path) -> None:
    found = list(examples(project))
    if check:
        rows = list(ablation(found))
        click.echo(to_markdown(Table("", list(rows[0]), [list(one.values()) for one in rows])))
    else:
        # It is seeded, but another processor or number of threads gives other weights, which close locked rounds.
        write_json(out, fit(found))


if __name__ == "__main__":
    main()
