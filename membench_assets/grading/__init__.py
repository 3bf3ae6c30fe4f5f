"""Model-free scorers, judge protocols and retrieval metrics. A scorer is one file and one line here."""

from membench_assets.grading.base import Scorer
from membench_assets.registry import Registry

SCORERS: Registry[type[Scorer]] = Registry(
    "scorer",
    f"{__name__}.scorers",
    {
        "locomo": "locomo:LocomoF1",
        "qa": "qa:AnswerOverlap",
        "needle": "needle:NeedleMatch",
        "repeated-words": "repeated_words:RepeatedWordsMatch",
        "bertscore": "bertscore:BertScore",
        "calls": "calls:FunctionCalls",
        "choice": "choice:MultipleChoice",
        "code": "code:CodeTests",
        "drop": "drop:Drop",
        "final-answer": "final_answer:FinalAnswer",
        "ifeval": "ifeval:Instructions",
        "label": "label:Label",
        "line-similarity": "line_similarity:LineSimilarity",
        "math": "math:MathMatch",
        "patch": "patch:Patches",
        "personamem": "personamem:PersonaMemChoice",
        "substring": "substring:SubstringMatch",
        "rouge": "rouge:Rouge",
        "truthful": "rouge:CloserToTruth",
    },
)
