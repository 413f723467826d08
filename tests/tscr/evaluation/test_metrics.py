import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tscr.evaluate_metric import RankingMetric
from tscr.evaluation.metrics import rank_of, summarise


@given(st.lists(st.integers(0, 5), min_size=8, max_size=8), st.integers(0, 7), st.lists(st.integers(0, 7)))
def test_a_rank_is_the_place_in_a_sort_that_puts_the_target_last_among_equals(scores, target, excluded):
    excluded = [item for item in excluded if item != target]
    order = sorted(set(range(8)) - set(excluded), key=lambda item: (-scores[item], item == target))
    assert rank_of(np.array(scores), [target], excluded) == [order.index(target) + 1]


def test_a_score_that_is_not_a_number_ranks_last():
    assert rank_of(np.array([math.nan, 1.0, 2.0]), [0, 2]) == [3, 2]


@given(st.lists(st.integers(1, 200), min_size=1))
def test_the_metrics_bound_one_another(ranks):
    result = summarise(ranks)
    assert 0 <= result["recall@1"] <= result["ndcg@10"] <= result["recall@10"] <= result["recall@50"] <= 1
    assert result["recall@1"] <= result["mrr"] <= 1
    assert summarise([rank + 1 for rank in ranks])["mrr"] < result["mrr"]


def test_the_evaluate_metric_scores_ranked_lists(tmp_path):
    metric = RankingMetric(cache_dir=str(tmp_path))
    metric.add_batch(predictions=[["a", "b", "c"], ["x"]], references=[["a", "c"], ["y"]])
    assert metric.compute(cutoffs=[1, 3]) == pytest.approx(
        {"targets": 3, "recall@1": 1 / 3, "recall@3": 2 / 3, "mrr": (1 + 1 / 3) / 3, "ndcg@3": (1 + 1 / 2) / 3}
    )
