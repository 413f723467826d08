"""Turns dialogues into the entity sequences of the paper's section 3."""

import uuid
from collections.abc import Callable, Iterable
from typing import Any

from datasets import Dataset, Features, List, Value

from modeling_tscr import TSCRTokenizer

from .corpus import Turn, read_turns

Batch = dict[str, list[Any]]

INSERTED = -1
SEQUENCE_FEATURES = Features(
    input_ids=List(Value("int32")), is_target=List(Value("bool")), message=List(Value("int32"))
)


def entity_sequences(dialogues: Dataset, tokenizer: TSCRTokenizer) -> Dataset:
    """A row for each dialogue that has a target, with three lists of one length.

    `input_ids` is all that the tokenizer links, in the order spoken. `is_target` marks the labelled
    items, which alone may be masked. `message` is the index of the message that each comes from.
    """

    def link(batch: Batch) -> Batch:
        rows: Batch = {column: [] for column in SEQUENCE_FEATURES}
        for messages in batch["messages"]:
            tokens = []
            for index, turn in enumerate(read_turns(messages)):
                if links := tokenizer.link(turn.message):
                    labelled = labelled_items(turn, (link.node for link in links), tokenizer)
                    tokens += [(node, node in labelled, index) for node, _, _ in links]
            if any(is_target for _, is_target, _ in tokens):
                for column, values in zip(rows, zip(*tokens, strict=True), strict=True):
                    rows[column].append(list(values))
        return rows

    return map_to_sequences(dialogues, link, "Linking")


def labelled_items(turn: Turn, nodes: Iterable[int], tokenizer: TSCRTokenizer) -> list[int]:
    """The distinct items that count as mentioned in a turn: its labels, or else the items among its linked `nodes`."""
    if turn.labels is not None:
        return tokenizer.item_nodes(dict.fromkeys(turn.labels))
    return list(dict.fromkeys(node for node in nodes if node < len(tokenizer.item_ids)))


def map_to_sequences(dataset: Dataset, function: Callable[[Batch], Batch], description: str) -> Dataset:
    """A batched `map` that stays out of the Datasets cache, which cannot tell when a linker or graph has changed."""
    return dataset.map(
        function,
        batched=True,
        remove_columns=dataset.column_names,
        features=SEQUENCE_FEATURES,
        keep_in_memory=True,
        load_from_cache_file=False,
        new_fingerprint=uuid.uuid4().hex,
        desc=description,
    )
