"""Which items are targets, and what a model may see before each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from datasets import Dataset

from datasets_scripts.corpus import Turn, iter_dialogues
from datasets_scripts.processors.sequences import understood_turns
from modeling_tscr import TSCRTokenizer
from modeling_tscr.parsing_linker import Link
from modeling_tscr.parsing_messages import Message

from . import PROTOCOLS


class Place(NamedTuple):
    """Where a context ends: a dialogue's row in the split, a message's index in it, and under `paper` a character."""

    dialogue: int
    message: int
    offset: int | None = None


@dataclass(frozen=True)
class Case:
    """One ranking to be made, with items as columns of the logits.

    Attributes:
        context: All that the model sees.
        mentioned: The labelled items of the context, oldest first.
        attributes: The entities that earlier messages name, bar those that the user dislikes.
        excluded: Items that leave the ranking.
    """

    place: Place
    context: tuple[Message, ...]
    targets: tuple[int, ...]
    mentioned: tuple[int, ...]
    attributes: tuple[int, ...]
    excluded: tuple[int, ...] = ()


def build_cases(dialogues: Dataset, tokenizer: TSCRTokenizer, protocol: str) -> list[Case]:
    """The cases of a split under one of `PROTOCOLS`. A dialogue's first message is never a target."""
    return cases_by_protocol(dialogues, tokenizer, [protocol]).get(protocol, [])


def cases_by_protocol(
    dialogues: Dataset, tokenizer: TSCRTokenizer, protocols: Sequence[str] = PROTOCOLS
) -> dict[str, list[Case]]:
    """The same for each of some protocols that has any."""
    if unknown := next((protocol for protocol in protocols if protocol not in PROTOCOLS), None):
        raise ValueError(f"Unknown protocol {unknown!r}. Use one of {', '.join(PROTOCOLS)}.")
    cases: dict[str, list[Case]] = {protocol: [] for protocol in PROTOCOLS}
    for row, turns in enumerate(iter_dialogues(dialogues)):
        for protocol, case in _dialogue_cases(row, turns, tokenizer):
            cases[protocol].append(case)
    return {protocol: cases[protocol] for protocol in protocols if cases[protocol]}


def _dialogue_cases(row: int, turns: list[Turn], tokenizer: TSCRTokenizer) -> Iterator[tuple[str, Case]]:
    context: tuple[Message, ...] = ()
    mentioned: tuple[int, ...] = ()
    disliked: dict[int, bool] = {}
    for message, heard, labelled in understood_turns(turns, tokenizer):
        items = tuple(labelled)
        if context and items:
            liked = tuple(node for node in disliked if not disliked[node])
            case = Case(Place(row, len(context)), context, items, mentioned, liked)
            yield "both-speakers", case
            if turns[len(context)].is_answer:
                yield "standard", case
                if new := tuple(item for item in items if item not in mentioned):
                    yield "new", replace(case, targets=new, excluded=mentioned)
                for item in items:
                    before, earlier = _cut_before(message, [each.link for each in heard], item, items, tokenizer)
                    place = Place(row, len(context), len(before.content))
                    yield "paper", Case(place, (*context, before), (item,), mentioned + earlier, liked)
        context += (message,)
        mentioned += items
        disliked |= {each.link.node: each.disliked for each in heard if not tokenizer.catalogue.is_item(each.link.node)}


def _cut_before(
    message: Message, links: list[Link], item: int, items: tuple[int, ...], tokenizer: TSCRTokenizer
) -> tuple[Message, tuple[int, ...]]:
    """A message up to where it first names an item, and its other items so far. Empty, if it never names it."""
    cut = next((link.start for link in links if link.node == item), None) or 0
    earlier = tuple(node for node, start, *_ in links if node in items and start is not None and start < cut)
    listed = None if message.items is None else tuple(tokenizer.item_ids[node] for node in earlier)
    return Message(message.role, message.content[:cut], listed), earlier
