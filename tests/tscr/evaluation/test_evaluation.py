import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasets_scripts.corpus import make_splits
from tscr.evaluation import PROTOCOLS
from tscr.evaluation.baselines import Baselines
from tscr.evaluation.protocols import build_cases
from tscr.evaluation.results import evaluate_systems, model_scorer

TEXTS = ["Try @9", "I liked @1 and Titanic", "A horror: @2 or @1, yes @2", "And @3?"]


def dialogue(texts):
    """The assistant speaks first, and the labels are the markers."""
    messages = [
        {
            "role": "user" if index % 2 else "assistant",
            "content": text,
            "items": None,
            "labels": re.findall(r"@(\d+)", text),
        }
        for index, text in enumerate(texts)
    ]
    return make_splits({"test": [{"id": "a", "messages": messages}]})["test"]


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("standard", [(TEXTS[:2], ["2", "1"], [])]),
        ("new", [(TEXTS[:2], ["2"], ["9", "1"])]),
        ("paper", [([*TEXTS[:2], "A horror: "], ["2"], []), ([*TEXTS[:2], "A horror: @2 or "], ["1"], [])]),
        ("both-speakers", [(TEXTS[:1], ["1"], []), (TEXTS[:2], ["2", "1"], []), (TEXTS[:3], ["3"], [])]),
    ],
)
def test_each_protocol_has_its_own_targets_and_context(tokenizer, protocol, expected):
    def ids(nodes):
        return [tokenizer.item_ids[node] for node in nodes]

    cases = build_cases(dialogue(TEXTS), tokenizer, protocol)
    assert [([m.content for m in case.context], ids(case.targets), ids(case.excluded)) for case in cases] == expected


def test_under_paper_a_messages_items_list_is_cut_with_its_text(tokenizer):
    messages = [
        {"role": "user", "content": "Hi", "items": [], "labels": []},
        {"role": "assistant", "content": "Alien or Jaws", "items": ["5", "63", "1"], "labels": ["5", "63", "1"]},
    ]
    cases = build_cases(make_splits({"test": [{"id": "a", "messages": messages}]})["test"], tokenizer, "paper")
    assert [case.context[-1][1:3] for case in cases] == [("", ()), ("Alien or ", ("1",)), ("", ())]


futures = st.lists(st.sampled_from(["@1 ", "@40 ", "Jaws ", "scary ", "I hated ", "Tom Hanks ", "(1979) "])).map(
    "".join
)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=20)
@given(target=st.integers(10, 300), before=futures, after=futures, later=st.lists(futures, max_size=3))
def test_nothing_at_or_after_a_target_changes_its_prediction(recommend, protocol, target, before, after, later):
    def prediction(texts):
        cases = build_cases(dialogue(texts), recommend.tokenizer, protocol)
        return next(model_scorer(recommend)([next(case for case in cases if len(case.context) >= 2)]))

    # Under `paper` a target's position is inside its message; under the others it is the message.
    original = prediction([*TEXTS[:2], "A western: @5"])
    changed = f"{'A western: ' if protocol == 'paper' else before}@{target} {after}"
    assert np.array_equal(prediction([*TEXTS[:2], changed, *later]), original)
    assert not np.array_equal(prediction([TEXTS[0], "I liked @4", "A western: @5"]), original)


def test_the_baselines_count_training_mentions_and_copy_the_newest_item(recommend, corpus):
    splits = {"train": dialogue(["@7", "@8 @8", "@7 or @2"]), "validation": dialogue(["@2, @7"])}
    splits["test"] = dialogue(["Hi", "@4 and @5", "@5, @4, @2, @8"])
    cases, systems = build_cases(splits["test"], recommend.tokenizer, "standard"), {"model": model_scorer(recommend)}
    corpus = replace(corpus, dialogues=splits)
    result = evaluate_systems(systems, corpus, "test", "standard", cases, recommend.tokenizer)
    assert {band: each["targets"] for band, each in result["popularity_bands"].items()} == {"0": 2, "1-3": 2}
    assert result["rare"]["targets"] == 4
    assert result["baselines"]["popularity"]["mrr"] == pytest.approx((1 / 2 + 3 / 300) / 4)
    assert result["baselines"]["copy-last"]["mrr"] == pytest.approx((1 + 1 / 2 + 2 / 300) / 4)


def test_the_co_mention_and_attribute_baselines_rank_by_what_came_before(tokenizer):
    baselines = Baselines([dialogue(["@4 and @5"]), dialogue(["@4 @5 @6"]), dialogue(["@7", "", "@7"])], tokenizer)
    asked = "I liked @4. A horror film by Ridley Scott, but no comedy"
    cases = build_cases(dialogue(["Hi", asked, "A western by Sergio Leone: @6"]), tokenizer, "standard")

    def best(scores):
        return [tokenizer.item_ids[node] for node in np.argsort(-next(scores), kind="stable")[:3]]

    assert best(baselines.co_mention(cases)) == ["5", "6", "4"]
    assert [tokenizer.catalogue.names[node] for node in cases[0].attributes] == ["horror", "Ridley Scott"]
    both = set.intersection(*(set(tokenizer.catalogue.graph.neighbours(node)) for node in cases[0].attributes))
    assert set(np.flatnonzero(next(baselines.attributes(cases)) >= 2)) == both > {0}
