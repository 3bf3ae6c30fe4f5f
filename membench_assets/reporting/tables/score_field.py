"""Makes another of a grader's metrics the main one, which passes and ranks are counted by."""

from dataclasses import replace

from msgspec import structs

from membench_assets.reporting.results import Grading, Reading, SplitResults


def metric_names(results: SplitResults) -> list[str]:
    gradings = (grading for entry in results.entries for _, grading in entry.graded())
    return list(dict.fromkeys(name for grading in gradings for grade in grading.grades for name in grade.metrics))


def with_main(grading: Grading, metric: str) -> Grading:
    """The grading with `metric` as its score. Verdicts are dropped, since they were about the old score."""
    grades = [structs.replace(grade, score=grade.metrics.get(metric), label=None) for grade in grading.grades]
    return replace(grading, metric=metric, grades=grades)


def scored_by(results: SplitResults, metric: str) -> SplitResults:
    """The results with `metric` as the main score of every judge that has it, for all readers alike."""
    gradings = (grading for entry in results.entries for _, grading in entry.graded() if grading.metric != metric)
    judges = {grading.judge for grading in gradings if any(metric in grade.metrics for grade in grading.grades)}

    def changed(reading: Reading) -> Reading:
        return replace(
            reading, gradings=[with_main(one, metric) if one.judge in judges else one for one in reading.gradings]
        )

    entries = [replace(entry, readings=list(map(changed, entry.readings))) for entry in results.entries]
    return replace(results, entries=entries)
