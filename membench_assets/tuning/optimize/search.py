"""One run: score the prompt as it is, optimize it, and score what came of that."""

from membench_assets.errors import MembenchError, import_extra
from membench_assets.llm import ModelSettings
from membench_assets.tuning.optimize.layout import Layout
from membench_assets.tuning.optimize.parts import Parts
from membench_assets.tuning.optimize.results import OptimizeResult, ScorePair
from membench_assets.tuning.optimize.scoring import Scoring
from membench_assets.tuning.optimize.settings import OptimizeRun

VERSION = 1


def require_dspy() -> None:
    for package in ("dspy", "optuna"):
        import_extra(package, "dspy")


def optimize(
    run: OptimizeRun, scoring: Scoring, start: str, parts: Parts, proposer: ModelSettings, metric: str
) -> tuple[str, OptimizeResult]:
    """The new prompt, and how it did."""
    require_dspy()
    from membench_assets.tuning.optimize.optimizers import compile_prompt

    layout = Layout(start)
    with scoring.stop_on_failure.search():
        before = scoring.score_all(start, [question_id for part in parts for question_id in part])
        scores = {question_id: one.score for question_id, one in before.items() if one.score is not None}
        usable = Parts(*([question_id for question_id in part if question_id in scores] for part in parts))
        for name, part, kept in zip(Parts._fields, parts, usable, strict=True):
            if not kept:
                raise MembenchError(
                    f"None of the {len(part):,} {name} questions gets a score with the reader's present prompt "
                    f"(the first is `{before[part[0]].status}`), so there is nothing to optimize by."
                )
        instruction, demos = compile_prompt(run, scoring, layout, usable, proposer)
        prompt = layout.template(instruction, demos)
        after = scoring.score_all(prompt, [*usable.validation, *usable.test])

    def pair(question_id: str) -> ScorePair:
        case, old, new = scoring.questions[question_id][0], before[question_id], after[question_id]
        return ScorePair(question_id, case.id, scores[question_id], new.score, old.prompt_tokens, new.prompt_tokens)

    validation, test = list(map(pair, usable.validation)), list(map(pair, usable.test))
    return prompt, OptimizeResult(
        run,
        metric,
        reworded=layout.rewords(instruction),
        demos=len(demos),
        train=len(usable.train),
        left_out=len(before) - len(scores),
        validation=validation,
        test=test,
    )
