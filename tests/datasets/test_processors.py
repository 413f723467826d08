import numpy as np
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts import ClozeMasker, PathFinder, add_paths, cloze_samples, entity_sequences
from datasets_scripts.corpus import make_splits
from datasets_scripts.processors.sequences import INSERTED, SEQUENCE_FEATURES
from modeling_tscr import Graph

PAD, MASK = 1000, 1001
# Items 1 to 3 are spoken, 50 is a genre, and 60 to 62 are inserted.
AUGMENTED = {
    "input_ids": [1, 60, 50, 61, 2, 62, 3],
    "is_target": [True, False, False, False, True, False, True],
    "message": [0, INSERTED, 1, INSERTED, 2, INSERTED, 2],
}


def mask(rows, last_item, seed=0, **settings):
    batch = {column: [row[column] for row in rows] for column in SEQUENCE_FEATURES} | {"last_item": last_item}
    masked = ClozeMasker(MASK, PAD, rng=np.random.default_rng(seed), **settings)(batch)
    assert ((masked["input_ids"] != PAD) == masked["attention_mask"]).all()
    real = masked["attention_mask"].astype(bool)
    return [
        (ids[keep].tolist(), labels[keep].tolist())
        for ids, labels, keep in zip(masked["input_ids"], masked["labels"], real, strict=True)
    ]


def test_only_labelled_items_are_targets_though_the_linker_finds_more(tokenizer):
    messages = [
        {"role": "user", "content": "A horror like Alien", "items": None, "labels": []},
        {"role": "assistant", "content": "@2", "items": None, "labels": ["2"]},
        {"role": "user", "content": "Prometheus?", "items": None, "labels": None},
    ]
    dialogues = make_splits({"train": [{"id": "a", "messages": messages}, {"id": "b", "messages": messages[:1]}]})
    (row,) = entity_sequences(dialogues["train"], tokenizer)
    assert row["input_ids"] == tokenizer(messages)["input_ids"][:-1]
    assert (row["is_target"], row["message"]) == ([False, False, True, True], [0, 0, 1, 2])


def test_paths_are_filled_in_and_an_inserted_item_is_no_target():
    graph = Graph.from_triples(4, [(0, "sequel", 1), (1, "sequel", 2)])
    rows = {"input_ids": [[0, 2, 3], [0, 1, 3]], "is_target": [[True] * 3] * 2, "message": [[0, 1, 2]] * 2}
    assert add_paths(Dataset.from_dict(rows, SEQUENCE_FEATURES), PathFinder(graph)).to_list() == [
        {"input_ids": [0, 1, 2, 3], "is_target": [True, False, True, True], "message": [0, INSERTED, 1, 2]}
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [1, 60, 50, 61, 2, MASK]),
        ({"paths_beside_masks": True}, [1, 60, 50, 61, 2, 62, MASK]),
        ({"own_message": False}, [1, 60, 50, MASK]),
        ({"max_length": 2}, [2, MASK]),
    ],
)
def test_a_last_item_sample_ends_in_its_only_mask(settings, expected):
    assert mask([AUGMENTED], [True], **settings) == [(expected, [-100] * (len(expected) - 1) + [3])]


def test_masks_are_drawn_afresh_at_the_stated_proportion():
    row = {"input_ids": list(range(50)), "is_target": [True] * 50, "message": list(range(50))}
    masker = ClozeMasker(MASK, PAD, mask_proportion=0.3, rng=np.random.default_rng(0))
    samples = cloze_samples(Dataset.from_list([row] * 100, SEQUENCE_FEATURES)).with_transform(masker)
    first, second = (samples[:]["input_ids"] == MASK for _ in range(2))
    assert (first[:100] != second[:100]).any(axis=1).all()
    assert first[:100].mean() == pytest.approx(0.3, abs=0.02)
    assert first[100:].tolist() == [[False] * 49 + [True]] * 100


@st.composite
def sequences(draw):
    """Token ids rise by one, so that a gap shows what was dropped. Those from 500 up are inserted."""
    spoken = draw(st.lists(st.tuples(st.booleans(), st.integers(0, 2)), min_size=1, max_size=12))
    sure_target = draw(st.integers(0, len(spoken) - 1))
    tokens = []
    for index, (is_target, path) in enumerate(spoken):
        tokens += [(500 + index, False, INSERTED)] * (path if index else 0)
        tokens.append((index, is_target or index == sure_target, index // 2))
    return dict(zip(SEQUENCE_FEATURES, map(list, zip(*tokens, strict=True)), strict=True))


@given(
    st.lists(st.tuples(sequences(), st.booleans()), min_size=1, max_size=5),
    st.integers(2, 30),
    st.booleans(),
    st.integers(0, 99),
)
def test_every_sample_has_a_mask_on_a_target_and_no_path_beside_it(batch, max_length, own_message, seed):
    rows, last_item = zip(*batch, strict=True)
    samples = mask(rows, last_item, seed, max_length=max_length, own_message=own_message, crop_proportion=0.5)
    for row, (input_ids, labels) in zip(rows, samples, strict=True):
        targets = {node for node, is_target in zip(row["input_ids"], row["is_target"], strict=True) if is_target}
        hidden = {label for label in labels if label != -100}
        assert hidden and hidden <= targets and len(input_ids) <= max_length
        assert [node == MASK for node in input_ids] == [label != -100 for label in labels]
        assert not set(input_ids) & {token for node in hidden for token in (node, 500 + node, 501 + node)}
