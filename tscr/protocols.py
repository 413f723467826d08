"""Which items are targets, and what a model may see before each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from datasets import Dataset

from datasets_scripts.corpus import Turn, iter_dialogues
from datasets_scripts.sequences import understood_turns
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
        attributes: The entities that earlier messages name, bar those that the user dislikes.
        excluded: Items that leave the ranking.
    """

    dialogue: int
    context: tuple[Message, ...]
    targets: tuple[int, ...]
    mentioned: tuple[int, ...]
    attributes: tuple[int, ...]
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
    disliked: dict[int, bool] = {}
    for message, heard, labelled in understood_turns(turns, tokenizer):
        items = tuple(labelled)
        if context and items and (message.role == "assistant" or protocol == "both-speakers"):
            case = Case(row, context, items, mentioned, tuple(node for node in disliked if not disliked[node]))
            if protocol == "paper":
                for item in items:
                    before, earlier = _cut_before(message, [each.link for each in heard], item, items, tokenizer)
                    yield replace(case, context=(*context, before), targets=(item,), mentioned=mentioned + earlier)
            elif protocol != "new":
                yield case
            elif new := tuple(item for item in items if item not in mentioned):
                yield replace(case, targets=new, excluded=mentioned)
        context += (message,)
        mentioned += items
        disliked |= {each.link.node: each.disliked for each in heard if each.link.node >= len(tokenizer.item_ids)}


def _cut_before(
    message: Message, links: list[Link], item: int, items: tuple[int, ...], tokenizer: TSCRTokenizer
) -> tuple[Message, tuple[int, ...]]:
    """A message up to where it first names an item, and its other items so far. Empty, if it never names it."""
    cut = next((link.start for link in links if link.node == item), None) or 0
    earlier = tuple(node for node, start, *_ in links if node in items and start is not None and start < cut)
    listed = None if message.items is None else tuple(tokenizer.item_ids[node] for node in earlier)
    return Message(message.role, message.content[:cut], listed), earlier
