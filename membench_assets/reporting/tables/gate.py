"""The checks of `membench gate`: for the terminal, for a pull request, and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from membench_assets.reporting.formats import Format, amount, p_value, percent, serialised, split_title
from membench_assets.reporting.statistics.regression import GateCheck, Outcome, overall_outcome
from membench_assets.reporting.text import Table, render

_LISTED = 10  # questions lost, that a note names
_HEADLINES = {
    Outcome.PASSED: "Nothing is worse than the baseline",
    Outcome.WORSE: "Something is worse than the baseline",
    Outcome.UNKNOWN: "Cannot tell whether something is worse than the baseline",
}
_TEST = (
    "p is one-sided and paired by question, with Holm's correction. It answers whether the change made a score worse "
    "on these histories. `membench compare` says whether a difference carries over to others."
)
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def failed_check(error: str) -> GateCheck:
    """Stands for all the checks, where none could be made."""
    return GateCheck(benchmark="", split="", column="", metric="", outcome=Outcome.UNKNOWN, reason=error)


def format_gate(checks: Sequence[GateCheck], form: Format) -> str:
    if form in ("json", "csv"):
        return serialised(checks, GateCheck, form)
    if not checks[0].column:
        return render([Table(_HEADLINES[Outcome.UNKNOWN], (), (), keys=0, notes=[checks[0].reason])], form)
    ordered = sorted(checks, key=lambda check: list(Outcome).index(check.outcome))
    several = len({(check.benchmark, check.split) for check in checks}) > 1
    rows = [
        [
            check.outcome.upper() if check.outcome is Outcome.WORSE else check.outcome,
            f"{check.benchmark}, {check.split}: {check.column}" if several else check.column,
            check.metric,
            *_values(check),
            *("-" if count is None else f"{count:,}" for count in (check.n, check.won, check.lost)),
            "-" if check.p is None else p_value(check.p),
        ]
        for check in ordered
    ]
    title = _HEADLINES[overall_outcome(checks)] + (
        "" if several else f": {split_title(checks[0].benchmark, checks[0].split)}"
    )
    notes = [
        f"{row[1]}, {check.metric}: {why}." for row, check in zip(rows, ordered, strict=True) for why in _why(check)
    ]
    header = ["result", "of", "metric", "baseline", "now", "change", "n", "won", "lost", "p"]
    return render([Table(title, header, rows, keys=3, notes=[*notes, _TEST])], form)


def junit_xml(checks: Sequence[GateCheck]) -> str:
    """What is worse is a failure, and what cannot be told an error."""

    def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {k: _NOT_IN_XML.sub(" ", str(v)) for k, v in attributes.items()})

    root, counts = ElementTree.Element("testsuites"), Counter(check.outcome for check in checks)
    totals = {"tests": len(checks), "failures": counts[Outcome.WORSE], "errors": counts[Outcome.UNKNOWN]}
    suite = add(root, "testsuite", name="membench gate", **totals)
    for check in checks:
        place, name = (
            (f"{check.benchmark}.{check.split}", f"{check.column} {check.metric}") if check.column else ("gate",) * 2
        )
        case = add(suite, "testcase", classname=place, name=name)
        if check.outcome is not Outcome.PASSED:
            before, now, _ = _values(check)
            message = "; ".join([*([f"from {before} to {now}"] if check.n else []), *_why(check)])
            add(case, "failure" if check.outcome is Outcome.WORSE else "error", message=message, type=check.outcome)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _values(check: GateCheck) -> tuple[str, str, str]:
    """The baseline, the present value, and the change: in points for a score, and else in percent."""
    old, new = check.baseline, check.current
    if check.unit == "score":
        return percent(old), percent(new), "-" if old is None or new is None else f"{100 * (new - old):+.1f}"
    return (
        amount(old, check.unit),
        amount(new, check.unit),
        f"{new / old - 1:+z.0%}" if old and new is not None else "-",
    )


def _why(check: GateCheck) -> Iterator[str]:
    if check.reason:
        yield check.reason
    if check.outcome is Outcome.WORSE and check.lost_ids:
        more = len(check.lost_ids[_LISTED:])
        yield f"lost {', '.join(check.lost_ids[:_LISTED])}" + f" and {more:,} more" * bool(more)
