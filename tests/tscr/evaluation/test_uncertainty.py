import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tscr.evaluation.uncertainty import intervals, p_values


def test_an_interval_is_near_the_binomial_one_for_independent_targets():
    ((low, high),) = intervals((np.arange(400) % 2)[None], np.arange(400))
    assert (low, high) == pytest.approx((0.451, 0.549), abs=0.006)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 1), min_size=2, max_size=30), st.integers(2, 5))
def test_repeating_each_target_within_its_dialogue_adds_no_certainty(hits, times):
    once, dialogues = np.array([hits], float), np.arange(len(hits))
    repeated = once.repeat(times, axis=1), dialogues.repeat(times)
    ((low, high),) = intervals(*repeated)
    assert low <= once.mean() <= high
    assert [low, high] == pytest.approx(intervals(once, dialogues)[0])
    assert p_values(*repeated) == pytest.approx(p_values(once, dialogues))


def test_five_wins_of_five_have_the_chance_of_a_fair_coin():
    assert p_values(np.array([[1.0] * 5, [-1.0] * 5, [0.0] * 5]), np.arange(5)) == [2 / 32, 2 / 32, 1]


def test_one_dialogue_tells_nothing():
    assert intervals(np.ones((1, 9)), np.zeros(9)) == [[0, 1]]
    assert p_values(np.ones((1, 9)), np.zeros(9)) == [1]
