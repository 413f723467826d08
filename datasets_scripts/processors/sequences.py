"""Turns dialogues into the entity sequences of the paper's section 3."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset, Features, List, Value

from datasets_scripts.corpus import Turn, all_messages, as_split, customers, iter_dialogues, read_turns
from modeling_tscr import TSCRTokenizer
from modeling_tscr.parsing_messages import Message
from modeling_tscr.parsing_state import ParsedMention

Batch = dict[str, list[Any]]

INSERTED = -1
SEQUENCE_FEATURES = Features(
    input_ids=List(Value("int32")), is_target=List(Value("bool")), message=List(Value("int32"))
)


def entity_sequences(dialogues: Dataset, tokenizer: TSCRTokenizer) -> Dataset:
    """A row for each dialogue that has a target, with three lists of one length.

    `input_ids` is all that the tokenizer links, in the order spoken. `is_target` marks the labelled
    items, which alone may be masked. `message` is the index of the message that each comes from.
    Where there are histories, a further column has each row's `customer`, or -1.
    """

    features = sequence_features(with_customer=bool((customers(dialogues) >= 0).any()))

    def link(batch: Batch) -> Batch:
        rows: Batch = {column: [] for column in features}
        for messages, customer in zip(batch["messages"], batch.get("customer") or repeat(None), strict=False):
            tokens = [
                (each.link.node, each.link.node in items, index)
                for index, (_, heard, items) in enumerate(understood_turns(read_turns(messages), tokenizer))
                for each in heard
            ]
            if any(is_target for _, is_target, _ in tokens):
                add_sequence(rows, tokens, -1 if customer is None else customer)
        return rows

    return map_to_sequences(dialogues, link, features, "Linking")


def sequence_features(with_customer: bool) -> Features:
    return Features(SEQUENCE_FEATURES | ({"customer": Value("int32")} if with_customer else {}))


def add_sequence(rows: Batch, tokens: Sequence[Sequence[Any]], customer: int = -1) -> None:
    """Append one row to the columns of `sequence_features`."""
    for column, value in zip(rows, [*map(list, zip(*tokens, strict=True)), customer], strict=False):
        rows[column].append(value)


def understood_turns(
    turns: Sequence[Turn], tokenizer: TSCRTokenizer
) -> Iterator[tuple[Message, tuple[ParsedMention, ...], list[int]]]:
    """Each message of a dialogue, what it mentions, and the distinct items that count as mentioned in it."""
    (state,) = tokenizer.reader.read([[turn.message for turn in turns]])
    for (message, labels), heard in zip(turns, state.messages, strict=True):
        linked = (each.link.node for each in heard if tokenizer.catalogue.is_item(each.link.node))
        yield message, heard, list(dict.fromkeys(linked if labels is None else tokenizer.catalogue.nodes_of(labels)))


def labelled_items(turns: Sequence[Turn], tokenizer: TSCRTokenizer) -> list[list[int]]:
    """Only the items of `understood_turns`, which need no linking where every message has labels."""
    if any(turn.labels is None for turn in turns):
        return [items for _, _, items in understood_turns(turns, tokenizer)]
    return [tokenizer.catalogue.nodes_of(dict.fromkeys(turn.labels or ())) for turn in turns]


def lacks_labels(split: Dataset) -> bool:
    return bool(all_messages(split).flatten().field("labels").null_count)


def find_labels(split: Dataset, tokenizer: TSCRTokenizer) -> list[list[str]]:
    """The ids of `labelled_items` for all the split's messages, end to end."""
    found = (items for turns in iter_dialogues(split) for items in labelled_items(turns, tokenizer))
    return [[tokenizer.item_ids[item] for item in items] for items in found]


def with_labels(split: Dataset, labels: list[list[str]]) -> Dataset:
    """The split with what `find_labels` gave, so that no later count has to link it again."""
    messages = all_messages(split)
    rows = messages.flatten()
    columns = {field.name: rows.field(field.name) for field in rows.type}
    columns["labels"] = pa.array(labels, columns["labels"].type)
    offsets = np.concatenate([[0], np.cumsum(messages.value_lengths())])
    labelled = pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns.values(), names=columns))
    table = split.with_format("arrow")[:]
    place = table.column_names.index("messages")
    return as_split(table.set_column(place, table.field(place), labelled))


def map_to_sequences(
    dataset: Dataset, function: Callable[[Batch], Batch], features: Features, description: str
) -> Dataset:
    """A batched `map` that stays out of the Datasets cache, which cannot tell when a linker or graph has changed."""
    return dataset.map(
        function,
        batched=True,
        remove_columns=dataset.column_names,
        features=features,
        keep_in_memory=True,
        load_from_cache_file=False,
        new_fingerprint=uuid.uuid4().hex,
        desc=description,
    )
