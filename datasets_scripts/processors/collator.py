"""The collator with which the `Trainer` of Transformers fine-tunes a model on dialogues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from transformers import BatchEncoding

from datasets_scripts.corpus import Turn
from modeling_tscr import TSCRTokenizer
from modeling_tscr.parsing_messages import read_chat
from modeling_tscr.tokenization_padding import IGNORED

from .sequences import labelled_items


@dataclass
class DialogueCollator:
    """Makes a batch from rows that have a `messages` column, such as those of a `Corpus`.

    Each item that an assistant offers becomes one example, with the earlier messages as its input and the item as its
    label. So a batch has more examples than it has dialogues.
    """

    tokenizer: TSCRTokenizer

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> BatchEncoding:
        examples = []
        for row in rows:
            if "messages" not in row:
                raise ValueError("A row has no `messages`. Pass remove_unused_columns=False to TrainingArguments.")
            chat = read_chat(row["messages"])
            turns = [Turn(message, given.get("labels")) for message, given in zip(chat, row["messages"], strict=True)]
            for index, items in enumerate(labelled_items(turns, self.tokenizer)):
                examples += [(chat[:index], item) for item in items if index and turns[index].is_answer]
        contexts, labels = zip(*examples or [(chat, IGNORED)], strict=True)
        _, encoded = self.tokenizer.encode_chats(contexts, self.tokenizer.model_max_length)
        labelled = [{**each, "labels": label} for each, label in zip(encoded, labels, strict=True)]
        return self.tokenizer.pad(labelled, return_tensors="pt")
