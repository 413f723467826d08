"""The ranking metrics as a Hugging Face Evaluate metric, for any system's ranked lists."""

import math
from collections.abc import Sequence

import evaluate
from datasets import Features, List, Value

from .evaluation.metrics import CUTOFFS, summarise


class RankingMetric(evaluate.Metric):
    """Recall@k, MRR and NDCG@k. A target that is missing from its list scores nothing.

    >>> RankingMetric().compute(predictions=[["a", "b", "c"]], references=[["b", "z"]], cutoffs=[1, 2])["recall@2"]
    0.5
    """

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Recall, mean reciprocal rank and NDCG of ranked item lists, averaged over targets.",
            citation="",
            inputs_description="predictions: item ids, best first. references: each list's target ids.",
            features=Features(predictions=List(Value("string")), references=List(Value("string"))),
        )

    def _compute(
        self, predictions: list[list[str]], references: list[list[str]], cutoffs: Sequence[int] = CUTOFFS
    ) -> dict[str, float]:
        ranks = [
            ranking.index(target) + 1 if target in ranking else math.inf
            for ranking, targets in zip(predictions, references, strict=True)
            for target in dict.fromkeys(targets)
        ]
        return summarise(ranks, cutoffs)
