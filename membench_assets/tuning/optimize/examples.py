"""What an optimizer is shown of a question: a short excerpt, the gold answer, and feedback on a reply."""

from membench_assets.systems.context import Context, spell_date
from membench_assets.tuning.optimize.layout import Demo
from membench_assets.tuning.optimize.scoring import ScoredAnswer, Scoring
from membench_assets.types import Gold, Passage

EXCERPT_TOKENS = 300

_EXCERPT_CHARS = 4 * EXCERPT_TOKENS
_ABSTAINS = "Not mentioned"


def demo_of(scoring: Scoring, question_id: str) -> Demo:
    """A question as an example, with a short excerpt: a whole recall would multiply the cost of every answer.

    The excerpt is the evidence, so that the answer follows from it, or else the best of the recall.
    """
    case, question, gold = scoring.questions[question_id]
    context = Context(scoring.history(case.id))
    ranked = [Passage(item) for item in gold.evidence] or list(scoring.recalls[question_id].passages)
    fitting, _ = context.fit(ranked, EXCERPT_TOKENS)
    excerpt = context.render(fitting) if fitting else context.render(ranked[:1])[:_EXCERPT_CHARS]
    today = f"Today is {spell_date(question.date)}." if question.date else ""
    return Demo("\n".join(filter(None, (excerpt, today))), question.in_full, _label(gold))


def feedback(scoring: Scoring, question_id: str, answer: ScoredAnswer) -> str:
    (_, _, gold), passages = scoring.questions[question_id], scoring.recalls[question_id].passages
    recalled = {item for passage in passages for item in (passage.item, *passage.sources)}
    lines = [
        f"No score: the answer was `{answer.status}`." if answer.score is None else f"Score: {answer.score:.2f} of 1."
    ]
    if gold.abstention:
        lines.append("The history does not say, and the right reply admits that.")
    elif gold.answers:
        lines.append(f"Expected: {' | '.join(gold.answers)}")
    if gold.rubric:
        lines.append(f"A good reply covers: {'; '.join(gold.rubric)}")
    if answer.score is not None and answer.reason:
        lines.append(f"The grader said: {answer.reason}")
    if not gold.abstention and not recalled.issuperset(gold.evidence):
        lines.append("The assistant was not given all of this context, which no instruction can mend.")
    return "\n".join(lines)


def _label(gold: Gold) -> str:
    """The answer that an example shows. It is empty where there is only a rubric or a test to pass."""
    return _ABSTAINS if gold.abstention else next(iter(gold.answers), "")
