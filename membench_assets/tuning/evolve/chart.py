"""The chart of a search's progress."""

from membench_assets.reporting.charts import COLOURS, GREY, Chart, category, chart, number
from membench_assets.tuning.evolve.record import SearchState, mean_score

_SERIES = {"Best, shown questions": COLOURS[0], "Best, unseen questions": COLOURS[1], "Rejected candidate": GREY}


def progress_chart(title: str, state: SearchState) -> Chart:
    shown, unseen, rejected = _SERIES
    best = {shown: mean_score(state.baseline.shown), unseen: mean_score(state.baseline.unseen)}
    lines = [{"iteration": 0, "score": score, "series": name} for name, score in best.items()]
    points = []
    for row in state.log:
        if row.accepted:
            best = {shown: row.score, unseen: row.confirmation_score}
        elif row.score is not None:
            points.append({"iteration": row.iteration, "score": row.score, "series": rejected})
        lines += [{"iteration": row.iteration, "score": score, "series": name} for name, score in best.items()]
    subtitle = "On the tuning split" + ("" if state.sandboxed else ", WITHOUT a sandbox")
    scale = {"domain": list(_SERIES), "range": list(_SERIES.values())}
    return {
        "title": {"text": title, "subtitle": subtitle},
        "layer": [chart(points, mark="circle"), chart(lines, mark={"type": "line", "interpolate": "step-after"})],
        "encoding": {
            "x": number("iteration", title="Iteration", axis={"tickMinStep": 1, "format": "d"}),
            "y": number("score", title=state.metric, axis={"format": "%"}, scale={"zero": False}),
            "color": category("series", title=None, scale=scale),
        },
    }
