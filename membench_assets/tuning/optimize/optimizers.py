"""Runs one of DSPy's optimizers. Importing this imports DSPy."""

import random
from typing import Any

import dspy
from dspy.teleprompt.gepa.instruction_proposal import InstructionProposer

from membench_assets.llm import ModelSettings
from membench_assets.tuning.optimize.bridge import ProposerAdapter, ReaderAdapter, Reading, demos_of
from membench_assets.tuning.optimize.budgets import SIMBA_BATCH, preset
from membench_assets.tuning.optimize.examples import demo_of, feedback
from membench_assets.tuning.optimize.layout import Demo, Layout
from membench_assets.tuning.optimize.parts import Parts
from membench_assets.tuning.optimize.scoring import ScoredAnswer, Scoring
from membench_assets.tuning.optimize.settings import OptimizeRun
from membench_assets.types import Status

_WORTH_SHOWING = 0.8  # the least score at which a reader's own answer becomes an example


def compile_prompt(
    run: OptimizeRun, scoring: Scoring, layout: Layout, parts: Parts, proposer: ModelSettings
) -> tuple[str, list[Demo]]:
    """The instruction and the examples that the optimizer settles on."""
    # Examples are numbered, since a dataset's ids can give the answer away. The test questions get no number.
    ids = [*parts.train, *parts.validation]
    examples = [
        dspy.Example(number=number, **demo_of(scoring, question_id)._asdict()).with_inputs(
            "number", "context", "question"
        )
        for number, question_id in enumerate(ids)
    ]
    train, validation = examples[: len(parts.train)], examples[len(parts.train) :]
    random.Random(run.seed).shuffle(train)  # the few-shot optimizers take no seed

    def explained(example: Any, prediction: Any, *trace: Any) -> Any:
        answer = ScoredAnswer(prediction.answer, Status(prediction.status), prediction.graded, prediction.reason, 0)
        text = feedback(scoring, ids[example.number], answer)
        return dspy.Prediction(score=_credit(example, prediction), feedback=text)

    program = Reading(layout.instruction, lambda number: ReaderAdapter(scoring, layout, ids[number]))
    adapter = ProposerAdapter(scoring, proposer, run.seed)
    # DSPy requires a model. This one has no connection, so no call can bypass the adapters.
    lm = dspy.BaseLM("membench", cache=False, num_retries=0)
    with dspy.context(lm=lm, adapter=adapter, num_threads=scoring.threads, trace=[]):
        reader = _compile(run, program, train, validation, explained).reader
    return reader.signature.instructions, demos_of(reader.demos)


def _credit(example: Any, prediction: Any, *trace: Any) -> float:
    """The score that DSPy sees. A gap is 0, so that leaving a question unanswered never outranks answering it."""
    return float(prediction.graded or 0)


def _compile(run: OptimizeRun, program: Reading, train: list[Any], validation: list[Any], explained: Any) -> Any:
    demos, candidates, rounds = preset(run)
    few_shot = {
        "metric": _credit,
        "metric_threshold": _WORTH_SHOWING,
        "max_bootstrapped_demos": demos,
        "max_labeled_demos": demos,
    }
    match run.optimizer:
        case "labeled":
            return dspy.LabeledFewShot(demos).compile(program, trainset=[one for one in train if one.answer])
        case "bootstrap":
            return dspy.BootstrapFewShot(**few_shot, max_rounds=rounds).compile(program, trainset=train)
        case "random-search":
            search = dspy.BootstrapFewShotWithRandomSearch(**few_shot, num_candidate_programs=candidates)
            return search.compile(program, trainset=train, valset=validation)
        case "copro":
            return dspy.COPRO(metric=_credit, breadth=candidates, depth=rounds).compile(program, trainset=validation)
        case "miprov2":
            mipro = dspy.MIPROv2(**few_shot, auto=run.budget, seed=run.seed)
            # The program's source is only plumbing, and would tell the prompt model nothing.
            return mipro.compile(program, trainset=train, valset=validation, program_aware_proposer=False)
        case "simba":
            batch = min(SIMBA_BATCH, len(train))
            simba = dspy.SIMBA(
                metric=_credit, bsize=batch, num_candidates=candidates, max_steps=rounds, max_demos=demos
            )
            return simba.compile(program, trainset=train, seed=run.seed)
    gepa = dspy.GEPA(
        explained if run.optimizer == "gepa" else _credit,
        auto=run.budget,
        instruction_proposer=InstructionProposer(adapter=dspy.settings.adapter),
        use_merge=False,  # there is only one instruction
        seed=run.seed,
    )
    return gepa.compile(program, trainset=train, valset=validation)
