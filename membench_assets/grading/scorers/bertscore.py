"""BERTScore: how alike a reply and the gold are in a language model's token embeddings."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from membench_assets.errors import MembenchError, import_extra
from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD

_METRICS = ("bertscore_precision", "bertscore_recall", "bertscore")
_BATCH = 64


class BertScore(Scorer):
    """The defaults are those of LoCoMo's own evaluation. A rescaled score below 0 counts as 0."""

    METRIC = "bertscore"

    model: str = "roberta-large"
    layers: PositiveInt | None = None  # needed for a model that bert-score has not been tuned for
    rescale: bool = True

    def score(self, attempt: Attempt) -> Scores | Unscored:
        return next(self.score_all([attempt]))

    def score_all(self, attempts: Iterable[Attempt]) -> Iterator[Scores | Unscored]:
        scorer = self._load()
        attempts = iter(attempts)
        while batch := list(islice(attempts, _BATCH)):
            texts = [(one.reply.strip(), [gold for gold in one.gold.answers if gold.strip()]) for one in batch]
            # bert-score crashes on empty text.
            whole = [(reply, golds) for reply, golds in texts if reply and golds]
            columns = scorer.score(*map(list, zip(*whole, strict=True))) if whole else ()
            rows = zip(*(column.clamp(0, 1).tolist() for column in columns), strict=True)
            for reply, golds in texts:
                values = next(rows) if reply and golds else (0.0, 0.0, 0.0)
                # The last digits depend on the batch that a text was in.
                yield {name: round(v, 4) for name, v in zip(_METRICS, values, strict=True)} if golds else NO_GOLD

    def _load(self) -> Any:
        package = import_extra("bert_score", "bertscore")
        from transformers import AutoTokenizer

        # bert-score's tables know models by their names from before the hub had owners.
        known = package.utils.model2layers
        name = self.model if self.model in known else self.model.rpartition("/")[2]
        if not self.layers and name not in known:
            raise MembenchError(f"bert-score does not know which layer of `{self.model}` to use. Set `layers`.")
        baseline = Path(package.__path__[0]) / "rescale_baseline" / "en" / f"{name}.tsv"
        if self.rescale and not baseline.is_file():
            raise MembenchError(f"bert-score has no baseline for `{self.model}`. Set `rescale: false`.")
        try:
            scorer = package.BERTScorer(
                self.model,
                self.layers or known[name],
                lang="en",
                rescale_with_baseline=self.rescale,
                baseline_path=str(baseline),
            )
            # bert-score asks for RoBERTa's leading space in a way that transformers 5 ignores without a word.
            scorer._tokenizer = AutoTokenizer.from_pretrained(self.model, add_prefix_space=True)
        except OSError as error:
            raise MembenchError(f"Cannot load `{self.model}` for BERTScore: {error}") from None
        return scorer
