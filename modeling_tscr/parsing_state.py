"""What a chat means: what it mentions, what the user likes and dislikes, and which items it leaves on offer."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .catalogue_names import NameResolver
from .parsing_limits import Limit
from .parsing_linker import Link
from .parsing_messages import Chat, Message
from .parsing_request import Request
from .parsing_talk import Talk, View
from .parsing_words import Passage, Span

POSITIVE, NEUTRAL, NEGATIVE = "positive", "neutral", "negative"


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
        passages: The words of each message.
        mentioned: The nodes, each with the number of the last message that has it, oldest first.
        named: The same, for those that the user mentions.
        namesakes: Items that a shared title may have meant just as well.
        asked: The items whose titles only name the kind of thing that the user wants.
        asked_about: The items that the assistant has just named, if the chat ends with a question about them.
        limits: Those that stand at the end of the chat, in the order spoken.
        thing: The kind of thing that is wanted. It is among the `limits` only beside another that chooses or orders.
        unread: The message and span of each limit that could not be read.
        withdrawn: The entities of rules that were lifted or taken back. The model is not told of them.
        spent: For a message, the stretches that set or lift a limit, and so describe no item.
        topic: The message at which the user last started afresh.
        shown: The items of the assistant's lists, each with the number of the last list that has it.
        rejected: The items of the lists that the user has turned down as a whole.
        unheard: The messages that the model is not told of: lists, questions about items, and other talk.
        view: What the user has in view at the end.
        talk: What the user's last message does, in a chat that has lists or replies.
        repeatable: The shown items that may fill a list again, since the user has changed what is wanted.
        is_new_search: The limits have changed since the last list, so that its items are as good as new.
        request: What it asks for in words. Only the tokenizer of a model with a matcher reads that.
    """

    names: NameResolver = field(repr=False, compare=False)
    messages: list[tuple[ParsedMention, ...]] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list, repr=False, compare=False)
    mentioned: dict[int, int] = field(default_factory=dict)
    named: dict[int, int] = field(default_factory=dict)
    namesakes: set[int] = field(default_factory=set)
    liked: set[int] = field(default_factory=set)
    disliked: set[int] = field(default_factory=set)
    asked: set[int] = field(default_factory=set)
    asked_about: list[int] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    thing: Limit | None = None
    unread: list[tuple[int, Span]] = field(default_factory=list)
    withdrawn: set[int] = field(default_factory=set)
    spent: dict[int, tuple[Span, ...]] = field(default_factory=dict)
    topic: int = 0
    shown: dict[int, int] = field(default_factory=dict)
    rejected: set[int] = field(default_factory=set)
    unheard: set[int] = field(default_factory=set)
    view: View = field(default_factory=View)
    talk: Talk | None = field(default=None, repr=False, compare=False)
    repeatable: list[int] = field(default_factory=list)
    is_new_search: bool = False
    request: Request = field(default_factory=Request)

    def spoken(self, chat: Chat) -> list[tuple[Message, tuple[ParsedMention, ...]]]:
        """The messages that the model is told of, each with what it mentions."""
        return [pair for index, pair in enumerate(zip(chat, self.messages, strict=True)) if index not in self.unheard]

    @property
    def nodes(self) -> list[int]:
        """The node of each mention, in the order spoken."""
        heard = (message for index, message in enumerate(self.messages) if index not in self.unheard)
        return [each.link.node for message in heard for each in message if each.link.node not in self.withdrawn]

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
        """The items that the chat shows, or mentions without asking for them, each with its variants."""
        catalogue = self.names.catalogue
        named = [node for node in (*self.mentioned, *self.namesakes) if catalogue.is_item(node)]
        asked = [*self.request.asked, *self.asked]
        kept = self.names.variants(asked) + [x for x in self.namesakes if asked]
        shown = self.names.variants(self.shown)
        if self.talk and self.talk.goes_on:
            kept = list(set(kept).difference(shown))
        return np.array([*{*self.names.variants(named), *shown}.difference(kept)], np.int64)
