"""Reads chats, and remembers the messages of the last ones, since a chat comes again with each turn."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from .catalogue_facets import Facets
from .parsing_following import Following
from .parsing_indexes import Indexes
from .parsing_limits import Change
from .parsing_linker import Linker
from .parsing_message_parser import MessageParser, Parsed
from .parsing_messages import Chat, Message
from .parsing_state import ChatState
from .parsing_talk import View

# The most characters and listed items that are kept from one call to the next. Each takes up to a few hundred bytes.
_MOST_KEPT = 20_000
_Key = tuple[Message, View | None]
"""A message, and what its writer has in view if it is the user's in a live chat."""


class Reader:
    """The linker, with all that depends on earlier messages: shared titles, limits and changes of mind."""

    def __init__(self, indexes: Indexes) -> None:
        self.indexes = indexes
        self._last: dict[_Key, Parsed] = {}

    def __reduce__(self) -> tuple[type, tuple[Indexes]]:
        """A copy starts afresh, since the parsed messages that this reader remembers cannot be pickled."""
        return type(self), (self.indexes,)

    @property
    def linker(self) -> Linker:
        return self.indexes.linker

    @property
    def facets(self) -> Facets:
        return self.indexes.facets

    @cached_property
    def _parser(self) -> MessageParser:
        return MessageParser(self.indexes)

    def drops(self, question: str) -> set[str]:
        """The columns whose limits a yes to a question of the assistant's would drop."""
        offered = self._parser.offer(self._parser.parse(Message("assistant", question), None)).statements
        return {column for x in offered if isinstance(x, Change) and x.action == "drop" for column in x.columns}

    def read(self, chats: Sequence[Chat]) -> list[ChatState]:
        """A message is linked once if several chats share it, or the last call had it, as in a chat's next turn."""
        last, parsed = self._last, dict[_Key, Parsed]()

        def parse(*key: Any) -> Parsed:
            if (own := parsed.get(key)) is None:
                own = parsed[key] = last.get(key) or self._parser.parse(*key)
            return own

        states = [Following(self._parser, parse).follow(chat) for chat in chats]
        size = sum(1 + len(x.content) + len(x.items or ()) + len(x.drop) for x, _ in parsed)
        self._last = parsed if size <= _MOST_KEPT else {}
        return states
