"""The one form that every reader gives: dialogues, and a catalogue with its graph."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset, DatasetDict, Features, List, Value

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_graph import Graph
from modeling_tscr.parsing_messages import Message

_TEXT = Value("string")
FEATURES = Features(
    id=_TEXT,
    messages=List({"role": _TEXT, "content": _TEXT, "items": List(_TEXT), "labels": List(_TEXT)}),
    customer=Value("int32"),
)
HISTORY_LENGTH = 16
"""The most steps of a history that a model reads."""
MOST_HELD_OUT = 1000

Dialogue = dict[str, Any]
"""A row of `FEATURES`."""


@dataclass(frozen=True)
class Corpus:
    """Dialogues with the catalogue that they draw on.

    Attributes:
        dialogues: `train`, `validation` and perhaps `test`, each oldest first. A message's `role`,
            `content` and `items` are model input. Its `labels`, never an input, are the items that count
            as mentioned in it; where they are None, whatever the tokenizer finds counts. A history of orders is a
            dialogue with a `customer` number, whose messages each list one item. A catalogue alone has no splits.
        note: What a reader of any figure from this corpus must be told.
        synthetic: The dialogues are generated, so accuracy on them means nothing.
        credits: Each source of the data and its licence, for the model card.
        source: Where the training dialogues are, for error messages.
        readings: For each table of the user's own, how each of its columns was read.
    """

    name: str
    dialogues: DatasetDict
    catalogue: Catalogue
    note: str = ""
    synthetic: bool = False
    credits: tuple[str, ...] = ()
    source: str = ""
    readings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def graph(self) -> Graph:
        return self.catalogue.graph

    @property
    def is_public(self) -> bool:
        """A benchmark or the sample. The user's own data have no credits."""
        return bool(self.credits)

    @cached_property
    def chats(self) -> Dataset:
        """The training split without its histories."""
        split = self.dialogues.get("train") or make_splits({"train": []})["train"]
        return split.select(np.flatnonzero(customers(split) < 0), keep_in_memory=True) if self.has_histories else split

    @cached_property
    def has_histories(self) -> bool:
        return bool(self.dialogues) and bool((customers(self.dialogues["train"]) >= 0).any())

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A hash of all that is in each part, under the part's name."""
        graph = self.graph
        parts = {
            "catalogue": [ascii(self.catalogue.items)],
            "graph": [ascii((graph.entities, graph.relations)), hashlib.sha256(graph.edges.tobytes()).hexdigest()],
        }
        for name, split in self.dialogues.items():
            messages = all_messages(split)
            columns = [messages.value_lengths(), *messages.flatten().flatten(), pa.array(customers(split))]
            parts[f"{name} split"] = [ascii(column.to_pylist()) for column in columns]
        return {name: hashlib.sha256("".join(texts).encode()).hexdigest()[:16] for name, texts in parts.items()}


class Turn(NamedTuple):
    """A message as the model sees it, and the labels that the model does not see."""

    message: Message
    labels: list[str] | None

    @property
    def is_answer(self) -> bool:
        """Whether its items are what a recommender should predict: an assistant's offer, or a step of a history."""
        return self.message.role == "assistant" or self.message.is_step


def make_splits(splits: Mapping[str, Sequence[Dialogue]]) -> DatasetDict:
    return DatasetDict(
        {name: as_split(pa.Table.from_pylist(rows, FEATURES.arrow_schema)) for name, rows in splits.items()}
    )


def as_split(table: pa.Table) -> Dataset:
    return Dataset(table, fingerprint=uuid.uuid4().hex)


def customers(split: Dataset) -> np.ndarray:
    """`(dialogues,)` the number of each history's customer, and -1 for a chat."""
    if "customer" not in split.column_names:
        return np.full(len(split), -1)
    return split.with_format("arrow")[:]["customer"].fill_null(-1).to_numpy()


def people(numbers: Any) -> np.ndarray:
    """For the privacy rule, who each dialogue is from, given its number among `customers`. Each chat is one person.

    >>> people([7, -1, 7, -1])
    array([2, 0, 2, 1])
    """
    numbers = np.asarray(numbers, np.int64)
    return np.unique(np.where(numbers < 0, np.arange(len(numbers)) - len(numbers), numbers), return_inverse=True)[1]


def hold_out_newest[Row](dialogues: Sequence[Row]) -> tuple[Sequence[Row], Sequence[Row]]:
    """Split off the newest tenth: at least one dialogue, and at most `MOST_HELD_OUT`."""
    count = min(MOST_HELD_OUT, max(1, len(dialogues) // 10))
    return dialogues[:-count], dialogues[-count:]


def read_turns(messages: Sequence[Mapping[str, Any]]) -> list[Turn]:
    """One dialogue's `messages` column as turns."""
    return [
        Turn(Message(row["role"], row["content"], None if row["items"] is None else tuple(row["items"])), row["labels"])
        for row in messages
    ]


def iter_dialogues(split: Dataset) -> Iterator[list[Turn]]:
    for batch in split.select_columns("messages").iter(batch_size=1000):
        yield from map(read_turns, batch["messages"])


def transcripts(split: Dataset, part: str = "content") -> Iterator[tuple[Any, ...]]:
    """What is said in each dialogue, or another `part` of its messages."""
    for batch in split.with_format("arrow").iter(batch_size=1000):
        messages = batch["messages"].combine_chunks()
        contents = iter(messages.flatten().field(part).to_pylist())
        yield from (tuple(islice(contents, size)) for size in messages.value_lengths().to_pylist())


def no_targets(corpus: Corpus, split: str) -> ValueError:
    return ValueError(
        f"{corpus.source or corpus.name}: there are no targets, since no assistant's reply in the {split} split names "
        "an item of the catalogue. Name items by title, by @id or in an `items` list, and check the roles."
    )


def all_messages(split: Dataset) -> Any:
    """The `messages` column as one Arrow array of lists."""
    return split.with_format("arrow")[:]["messages"].combine_chunks()


def count_targets(split: Dataset, first_message: bool = False) -> int:
    """The labelled items of the answers. `first_message` says whether a dialogue's first message counts."""
    dialogues = all_messages(split)
    messages, sizes = dialogues.flatten(), dialogues.value_lengths().to_numpy()
    is_step = pc.and_(pc.equal(messages.field("content"), ""), messages.field("items").is_valid())
    counted = pc.or_(pc.equal(messages.field("role"), "assistant"), is_step).to_numpy(zero_copy_only=False)
    counted[(sizes.cumsum() - sizes)[sizes > 0]] &= first_message
    labels = messages.field("labels").filter(counted)
    return sum(len({*each}) for each in labels.filter(pc.greater(labels.value_lengths(), 0)).to_pylist())


def is_among(split: Dataset, hashes: Sequence[str] | None) -> bool:
    """Whether a checkpoint's `trained_on` has a split. Formats 1 to 3 hold the hash of its words alone."""
    return any(split_hash(split, with_items) in (hashes or ()) for with_items in (True, False))


def split_hash(split: Dataset, with_items: bool = True) -> str:
    """Identifies a split by what is said and listed in it."""
    digest = hashlib.sha256()
    for batch in split.with_format("arrow").iter(batch_size=1000):
        messages = batch["messages"].combine_chunks().flatten()
        listed = messages.field("items").flatten().to_pylist() if with_items else []
        digest.update("\0".join(messages.field("content").to_pylist() + listed).encode())
    return digest.hexdigest()[:16]
