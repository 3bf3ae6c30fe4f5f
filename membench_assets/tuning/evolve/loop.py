"""The loop: propose, vet, screen, confirm, record."""

import time
from collections.abc import Sequence
from contextlib import closing

from membench_assets.errors import MembenchError
from membench_assets.reporting.charts import save_chart
from membench_assets.stages.question_set import QuestionSet
from membench_assets.systems.base import Services
from membench_assets.systems.worker.evolved import sandbox_works
from membench_assets.tuning.evolve import rule
from membench_assets.tuning.evolve.chart import progress_chart
from membench_assets.tuning.evolve.evaluation import PipelineEvaluation
from membench_assets.tuning.evolve.proposer import PROMPT_VERSION, prompt_for, propose
from membench_assets.tuning.evolve.record import (
    Iteration,
    QuestionScore,
    ScoredPipeline,
    SearchFolder,
    SearchState,
    mean_score,
    mean_tokens,
)
from membench_assets.tuning.evolve.search import Search
from membench_assets.tuning.evolve.sides import TuningQuestion
from membench_assets.tuning.evolve.stops import Outage, Rejected, TooFewCases, time_limit
from membench_assets.tuning.evolve.vetting import check_for_gold, program_hash

_OUTAGES = 3  # in one candidate's evaluation; after that, its own requests are the likely cause


class SearchLoop:
    def __init__(self, search: Search, record: SearchFolder, questions: QuestionSet, services: Services) -> None:
        self._search = search
        self._settings = search.settings
        self._record = record
        self._calls = services.calls
        self._sides = search.sides(questions)
        self._evaluation = PipelineEvaluation(questions, search.start.system, search.objective, services)
        self._sandboxed = sandbox_works()

    def advance(self, *, one_step: bool = False) -> SearchState:
        """Run the remaining iterations. With `one_step`, run only the baseline or the next iteration."""
        with self._record.session() as restarts:
            stored = self._record.state()
            state = self._resumed(stored) if stored else self._baseline()
            steps = self._settings.iterations - len(state.log)
            try:
                for _ in range(min(steps, int(stored is not None)) if one_step else steps):
                    self._iterate(state, restarts)
            finally:
                save_chart(progress_chart(self._record.folder.name, state), self._record.chart)
        return state

    def _resumed(self, state: SearchState) -> SearchState:
        self._search.check_same(state, self._sides, self._record)
        self._record.publish(state)  # a kill may have come between the state and the files that follow from it
        return state

    def _baseline(self) -> SearchState:
        source, metric, (shown, unseen) = self._search.start.source, self._search.objective.metric, self._sides
        cases = len({one.case.id for one in unseen})
        if cases < rule.MIN_CASES and not self._settings.allow_few_cases:
            raise TooFewCases(len({one.case.id for one in (*shown, *unseen)}))
        if not self._sandboxed:
            self._record.report("warning: there is no sandbox. Candidates can read gold answers, keys and your files.")
        try:
            on_shown = [one for batch in self._evaluation.batches(source, shown, explained=True) for one in batch]
            if mean_score(on_shown) is None:
                raise MembenchError(f"No question got a score for `{metric}`. Choose another objective.")
            on_unseen = [one for batch in self._evaluation.batches(source, unseen) for one in batch]
        except Rejected as error:
            raise MembenchError(f"The starting pipeline fails in the sandbox: {error}") from None
        scored = ScoredPipeline(source, on_shown, on_unseen)
        state = SearchState(self._search.fixed_inputs(self._sides), metric, scored, scored, self._sandboxed)
        state.tried.append(program_hash(source))
        state.prompt_version = PROMPT_VERSION
        self._record.put_state(state)
        self._record.report(
            f"Baseline: {metric} {mean_score(on_shown):.3f} on {len(shown):,} shown questions. Changes are confirmed "
            f"on {len(unseen):,} unseen ones, from {cases:,} case{'s' * (cases > 1)}."
            + (" With so few cases, a confirmed gain holds for these histories only." * (cases < rule.MIN_CASES))
        )
        if self._search.objective.by_evidence and not mean_score(on_shown):
            self._record.report(
                "warning: evidence counts quoted turns only. For one that writes notes, use f1 or judge."
            )
        return state

    def _iterate(self, state: SearchState, restarts: int) -> None:
        row = Iteration(iteration=len(state.log) + 1, restarts=restarts, sandboxed=self._sandboxed)
        state.sandboxed &= self._sandboxed
        before, began = self._calls.spent, time.monotonic()
        try:
            with time_limit(self._settings.iteration_seconds) as deadline:
                winner = self._propose_and_test(state, row, deadline)
            state.best, row.accepted = winner, True
        except Rejected as rejected:
            row.reason, row.error = rejected.reason, rejected.detail
        spent = self._calls.spent
        row.calls, row.reused = spent.calls - before.calls, spent.reused - before.reused
        row.cost = None if spent.cost is None or before.cost is None else round(spent.cost - before.cost, 6)
        row.elapsed_s = round(time.monotonic() - began, 2)
        row.best_score = mean_score(state.best.shown)
        state.log.append(row)
        state.outages, state.prompt_version = 0, PROMPT_VERSION
        self._record.put_state(state)
        verdict = "kept" if row.accepted else f"rejected ({row.reason}{f': {row.error:.200}' if row.error else ''})"
        self._record.report(
            f"Iteration {row.iteration} of {self._settings.iterations}: {verdict}, best {row.best_score:.3f}. "
            f"{row.mutation}"
        )

    def _propose_and_test(self, state: SearchState, row: Iteration, deadline: float) -> ScoredPipeline:
        """Return a candidate that is to be kept, or raise `Rejected`. Its figures go into `row` either way."""
        system, seed = self._search.start.system, self._settings.seed
        # An earlier release may have paid for this proposal, and cached it under a prompt that this one cannot write.
        if state.prompt_version != PROMPT_VERSION and (source := self._record.candidate(row.iteration)):
            row.mutation = "Proposed before an upgrade."
        else:
            prompt = prompt_for(state, system, system.helpers(self._record.workspace), seed)
            row.mutation, source = propose(self._calls, self._search.proposer, prompt, seed)
        self._record.put_candidate(row.iteration, source, sandboxed=self._sandboxed)
        if (program := program_hash(source)) in state.tried:
            raise Rejected("repeat", "this program was tried before")
        check_for_gold(source, state.baseline.source, [*self._sides.shown, *self._sides.unseen])
        try:
            shown = self._screen(source, state.best, row, deadline)
            row.confirmation_level = rule.confirmation_level(self._settings.alpha, state.failed_confirmations)
            winner = ScoredPipeline(
                source, shown, self._confirm(source, state.best, row, deadline, row.confirmation_level)
            )
        except Outage as outage:
            state.outages += 1
            if state.outages >= _OUTAGES:
                raise Rejected("calls", f"its model calls failed in {_OUTAGES} attempts") from outage
            self._record.put_state(state)
            raise
        except Rejected:
            state.tried.append(program)
            raise
        state.tried.append(program)
        return winner

    def _screen(self, source: str, best: ScoredPipeline, row: Iteration, deadline: float) -> list[QuestionScore]:
        results, found = self._evaluate(source, self._sides.shown, best.shown, deadline, explained=True)
        row.n, row.score, row.mean_input_tokens = len(results), mean_score(results), mean_tokens(results)
        row.delta, row.p = round(found.gain, 6), found.p_gain
        if rule.clearly_loses(found):
            raise Rejected("lost")
        if not rule.passes_screen(found):
            raise Rejected("no_gain")
        return results

    def _confirm(
        self, source: str, best: ScoredPipeline, row: Iteration, deadline: float, level: float
    ) -> list[QuestionScore]:
        results, found = self._evaluate(source, self._sides.unseen, best.unseen, deadline, explained=False)
        row.confirmation_score = mean_score(results)
        row.confirmation_delta, row.confirmation_p = round(found.gain, 6), found.p_gain
        if found.p_gain > level:
            raise Rejected("unconfirmed")
        return results

    def _evaluate(
        self,
        source: str,
        chosen: Sequence[TuningQuestion],
        best: Sequence[QuestionScore],
        deadline: float,
        *,
        explained: bool,
    ) -> tuple[list[QuestionScore], rule.GainTest]:
        """Score a candidate batch by batch against the best pipeline, and stop early if it clearly loses."""
        results: list[QuestionScore] = []
        old, cases = [result.score for result in best], self._evaluation.questions.subset(chosen).case_numbers()
        with closing(self._evaluation.batches(source, chosen, deadline, explained=explained)) as batches:
            for batch in batches:
                results += batch
                scores, least = [result.score for result in results], rule.SCREEN_CASES if explained else rule.MIN_CASES
                found = rule.compare(scores, old[: len(results)], cases[: len(results)], least)
                if rule.clearly_loses(found):
                    break
        return results, found
