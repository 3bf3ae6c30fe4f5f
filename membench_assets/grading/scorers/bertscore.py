"""BERTScore: how alike a reply and the gold are in a language model's token embeddings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt

from membench_assets.errors import MembenchError, import_extra
from membench_assets.grading.base import Attempt, Scorer, Scores, Unscored
from membench_assets.grading.scorers.qa import NO_GOLD

_METRICS = ("bertscore_precision", "bertscore_recall", "bertscore")
_BATCH = 64

_Texts = list[tuple[str, list[str]]]  # each reply with its golds


class BertScore(Scorer):
    """The defaults are those of LoCoMo's own evaluation. A rescaled score below 0 counts as 0."""

    METRIC = "bertscore"

    model: str = "roberta-large"  #: the encoder
    layers: PositiveInt | None = None  #: needed for a model that bert-score does not know
    rescale: bool = True  #: rescale by the baseline, with negative scores as 0

    def score(self, attempt: Attempt) -> Scores | Unscored:
        return next(self.score_all([attempt]))

    def score_all(self, attempts: Iterable[Attempt]) -> Iterator[Scores | Unscored]:
        compare = self._load()
        attempts = iter(attempts)
        while batch := list(islice(attempts, _BATCH)):
            texts = [(one.reply.strip(), [gold for gold in one.gold.answers if gold.strip()]) for one in batch]
            # bert-score crashes on empty text.
            whole = [(reply, golds) for reply, golds in texts if reply and golds]
            rows = iter(compare(whole) if whole else ())
            for reply, golds in texts:
                values = next(rows) if reply and golds else (0.0, 0.0, 0.0)
                # The last digits depend on the batch that a text was in.
                yield {name: round(v, 4) for name, v in zip(_METRICS, values, strict=True)} if golds else NO_GOLD

    def _load(self) -> Callable[[_Texts], Any]:
        """A function that gives each reply its precision, recall and F1, each the best over its golds."""
        package = import_extra("bert_score", "bertscore")
        import torch
        from transformers import AutoTokenizer

        # bert-score's tables know models by their names from before the hub had owners.
        known = package.utils.model2layers
        name = self.model if self.model in known else self.model.rpartition("/")[2]
        if not self.layers and name not in known:
            raise MembenchError(f"bert-score does not know which layer of `{self.model}` to use. Set `layers`.")
        baseline = Path(package.__path__[0]) / "rescale_baseline" / "en" / f"{name}.tsv"
        if self.rescale and not baseline.is_file():
            raise MembenchError(f"bert-score has no baseline for `{self.model}`. Set `rescale: false`.")
        layers, device = self.layers or known[name], "cuda" if torch.cuda.is_available() else "cpu"
        try:
            # `BERTScorer` takes no tokenizer, and transformers 5 ignores its request for RoBERTa's leading space.
            tokenizer = AutoTokenizer.from_pretrained(self.model, add_prefix_space=True)
            model = package.utils.get_model(self.model, layers).to(device)
        except OSError as error:
            raise MembenchError(f"Cannot load `{self.model}` for BERTScore: {error}") from None
        weights = defaultdict(lambda: 1.0, {tokenizer.sep_token_id: 0, tokenizer.cls_token_id: 0})
        floor = torch.tensor(np.loadtxt(baseline, delimiter=",", skiprows=1)[layers, 1:]).float() if self.rescale else 0

        def compare(texts: _Texts) -> Any:
            replies, golds = zip(*((reply, gold) for reply, golds in texts for gold in golds), strict=True)
            scores = package.utils.bert_cos_score_idf(model, golds, replies, tokenizer, weights, device=device).cpu()
            best = torch.stack([part.amax(0) for part in scores.split([len(golds) for _, golds in texts])])
            return ((best - floor) / (1 - floor)).clamp(0, 1).tolist()

        return compare
