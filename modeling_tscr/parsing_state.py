"""What a chat means: what it mentions, what the user likes and dislikes, and which items it leaves on offer."""

from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from .catalogue_names import NameResolver
from .parsing_linker import Link
from .parsing_request import Request


@dataclass(frozen=True)
class Mention:
    """An item or entity that a chat names.

    Attributes:
        message: The index of the message in the chat.
        span: Start and end in its content, or None for an item that only its `items` list gives.
        entity: The item's title, or the entity's name.
        item_id: The catalogue's id, or None for a person, genre or other entity.
        polarity: "positive" for what the user likes or asks for, "negative" for what they dislike or rule
            out, and "neutral" for what they only describe, and for all that the assistant says.
    """

    message: int
    span: tuple[int, int] | None
    entity: str
    item_id: str | None
    polarity: str


class ParsedMention(NamedTuple):
    """A mention by its node. `disliked` says whether the user dislikes that node at this point of the chat."""

    link: Link
    polarity: str
    disliked: bool


@dataclass
class ChatState:
    """The meaning of a chat. For one tokenizer, it depends on the messages and on nothing else.

    Attributes:
        messages: What each message mentions.
        mentioned: The nodes, each with the number of the last message that has it, oldest first.
        namesakes: Items that a shared title may have meant just as well.
        ruled_out: The user wants no item that has all the nodes of any one of these sets.
        request: What it asks for in words. Only the tokenizer of a model with a matcher reads that.
    """

    names: NameResolver = field(repr=False, compare=False)
    messages: list[tuple[ParsedMention, ...]] = field(default_factory=list)
    mentioned: dict[int, int] = field(default_factory=dict)
    namesakes: set[int] = field(default_factory=set)
    liked: set[int] = field(default_factory=set)
    disliked: set[int] = field(default_factory=set)
    ruled_out: set[frozenset[int]] = field(default_factory=set)
    request: Request = field(default_factory=Request)

    @property
    def nodes(self) -> list[int]:
        """The node of each mention, in the order spoken."""
        return [each.link.node for message in self.messages for each in message]

    @property
    def mentions(self) -> list[Mention]:
        catalogue = self.names.catalogue
        return [
            Mention(
                message=index,
                span=None if start is None or end is None else (start, end),
                entity=catalogue.names[node],
                item_id=catalogue[node].id if catalogue.is_item(node) else None,
                polarity=polarity,
            )
            for index, message in enumerate(self.messages)
            for (node, start, end, _, _), polarity, _ in message
        ]

    @property
    def excluded(self) -> np.ndarray:
        """The items that the chat rules out, or mentions without asking for them, each with its variants."""
        catalogue = self.names.catalogue
        named = [node for node in (*self.mentioned, *self.namesakes) if catalogue.is_item(node)]
        kept = self.names.variants(self.request.asked) + [x for x in self.namesakes if self.request.asked]
        mentioned = np.array([*set(self.names.variants(named)).difference(kept)], np.int64)
        nodes = np.concatenate([mentioned, *(reduce(np.intersect1d, map(self._linked, x)) for x in self.ruled_out)])
        return nodes[catalogue.is_item(nodes)]

    def _linked(self, entity: int) -> np.ndarray:
        nodes = {entity, *self.names.duplicates.get(entity, ())}
        return np.concatenate([self.names.catalogue.graph.neighbours(node) for node in nodes])
