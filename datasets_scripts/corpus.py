"""The one form that every reader gives: dialogues, and a catalogue with its graph."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import pyarrow.compute as pc
from datasets import Dataset, DatasetDict, Features, List, Value

from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_graph import Graph
from modeling_tscr.parsing_messages import Message

_TEXT = Value("string")
FEATURES = Features(
    id=_TEXT, messages=List({"role": _TEXT, "content": _TEXT, "items": List(_TEXT), "labels": List(_TEXT)})
)
MOST_HELD_OUT = 1000

Dialogue = dict[str, Any]
"""A row of `FEATURES`."""


@dataclass(frozen=True)
class Corpus:
    """Dialogues with the catalogue that they draw on.

    Attributes:
        dialogues: `train`, `validation` and perhaps `test`, each oldest first. A message's `role`,
            `content` and `items` are model input. Its `labels`, never an input, are the items that count
            as mentioned in it; where they are None, whatever the tokenizer finds counts.
        note: What a reader of any figure from this corpus must be told.
        synthetic: The dialogues are generated, so accuracy on them means nothing.
        credits: Each source of the data and its licence, for the model card.
        source: Where the training dialogues are, for error messages.
    """

    name: str
    dialogues: DatasetDict
    catalogue: Catalogue
    note: str = ""
    synthetic: bool = False
    credits: tuple[str, ...] = ()
    source: str = ""

    @property
    def graph(self) -> Graph:
        return self.catalogue.graph

    @property
    def is_public(self) -> bool:
        """A benchmark or the sample. The user's own data have no credits."""
        return bool(self.credits)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A hash of all that is in each part, under the part's name."""
        graph = self.graph
        parts = {
            "catalogue": [ascii([(item.id, item.title, item.aliases, item.description) for item in self.catalogue])],
            "graph": [ascii((graph.entities, graph.relations)), hashlib.sha256(graph.edges.tobytes()).hexdigest()],
        }
        for name, split in self.dialogues.items():
            messages = all_messages(split)
            columns = [messages.value_lengths(), *messages.flatten().flatten()]
            parts[f"{name} split"] = [ascii(column.to_pylist()) for column in columns]
        return {name: hashlib.sha256("".join(texts).encode()).hexdigest()[:16] for name, texts in parts.items()}


class Turn(NamedTuple):
    """A message as the model sees it, and the labels that the model does not see."""

    message: Message
    labels: list[str] | None


def make_splits(splits: Mapping[str, Sequence[Dialogue]]) -> DatasetDict:
    return DatasetDict(
        {
            name: Dataset.from_dict({column: [row[column] for row in rows] for column in FEATURES}, features=FEATURES)
            for name, rows in splits.items()
        }
    )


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


def transcripts(split: Dataset) -> Iterator[tuple[str, ...]]:
    """What is said in each dialogue."""
    for batch in split.with_format("arrow").iter(batch_size=1000):
        messages = batch["messages"].combine_chunks()
        contents = iter(messages.flatten().field("content").to_pylist())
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
    """The labelled items of the assistants' messages. `first_message` says whether a dialogue's first one counts."""
    dialogues = all_messages(split)
    messages, sizes = dialogues.flatten(), dialogues.value_lengths().to_numpy()
    counted = pc.equal(messages.field("role"), "assistant").to_numpy(zero_copy_only=False)
    counted[(sizes.cumsum() - sizes)[sizes > 0]] &= first_message
    labels = messages.field("labels").filter(counted)
    return sum(len({*each}) for each in labels.filter(pc.greater(labels.value_lengths(), 0)).to_pylist())


def split_hash(split: Dataset) -> str:
    """Identifies a split by what is said in it."""
    digest = hashlib.sha256()
    for batch in split.with_format("arrow").iter(batch_size=1000):
        contents = batch["messages"].combine_chunks().flatten().field("content")
        digest.update("\0".join(contents.to_pylist()).encode())
    return digest.hexdigest()[:16]
