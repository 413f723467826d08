"""Which items are targets, and what a model may see before each."""

from collections.abc import Iterator
from dataclasses import dataclass

from datasets import Dataset

from datasets_scripts.corpus import Turn, iter_dialogues
from datasets_scripts.sequences import labelled_items
from modeling_tscr import TSCRTokenizer
from modeling_tscr.chat import Message
from modeling_tscr.linker import Link

from . import PROTOCOLS


@dataclass(frozen=True)
class Case:
    """One ranking to be made, with items as columns of the logits.

    Attributes:
        dialogue: Its dialogue's row in the split.
        context: All that the model sees.
        mentioned: The labelled items of the context, oldest first.
        excluded: Items that leave the ranking.
    """

    dialogue: int
    context: tuple[Message, ...]
    targets: tuple[int, ...]
    mentioned: tuple[int, ...]
    excluded: tuple[int, ...] = ()


def build_cases(dialogues: Dataset, tokenizer: TSCRTokenizer, protocol: str) -> list[Case]:
    """The cases of a split under one of `PROTOCOLS`. A dialogue's first message is never a target."""
    if protocol not in PROTOCOLS:
        raise ValueError(f"Unknown protocol {protocol!r}. Use one of {', '.join(PROTOCOLS)}.")
    return [
        case
        for row, turns in enumerate(iter_dialogues(dialogues))
        for case in _dialogue_cases(row, turns, tokenizer, protocol)
    ]


def _dialogue_cases(row: int, turns: list[Turn], tokenizer: TSCRTokenizer, protocol: str) -> Iterator[Case]:
    context: tuple[Message, ...] = ()
    mentioned: tuple[int, ...] = ()
    heard = tokenizer.understand([turn.message for turn in turns]).messages if protocol == "paper" else []
    for turn, items in zip(turns, map(tuple, labelled_items(turns, tokenizer)), strict=True):
        if context and items and (turn.message.role == "assistant" or protocol == "both-speakers"):
            if protocol == "paper":
                links = [each.link for each in heard[len(context)]]
                for item in items:
                    before, earlier = _cut_before(turn.message, links, item, items, tokenizer)
                    yield Case(row, (*context, before), (item,), mentioned + earlier)
            elif protocol != "new":
                yield Case(row, context, items, mentioned)
            elif new := tuple(item for item in items if item not in mentioned):
                yield Case(row, context, new, mentioned, excluded=mentioned)
        context += (turn.message,)
        mentioned += items


def _cut_before(
    message: Message, links: list[Link], item: int, items: tuple[int, ...], tokenizer: TSCRTokenizer
) -> tuple[Message, tuple[int, ...]]:
    """A message up to where it first names an item, and its other items so far. Empty, if it never names it."""
    cut = next((link.start for link in links if link.node == item), None) or 0
    earlier = tuple(node for node, start, *_ in links if node in items and start is not None and start < cut)
    listed = None if message.items is None else tuple(tokenizer.item_ids[node] for node in earlier)
    return Message(message.role, message.content[:cut], listed), earlier
