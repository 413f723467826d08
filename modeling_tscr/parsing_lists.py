"""Tells an assistant's list from its other messages. Being shown an item says nothing of the user's taste."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from .catalogue import Catalogue
from .parsing_linker import Link
from .parsing_messages import Message

_NUMBERED = re.compile(r"^[^\S\n]{0,4}\d{1,3}[.)] .*", re.MULTILINE)
# A person seldom names so many items in a sentence.
_LEAST_IN_SENTENCE = 4


def shown_in(message: Message, links: Sequence[Link], catalogue: Catalogue) -> tuple[int, ...] | None:
    """The items of an assistant's message in the order shown, or None if it is no list.

    A list is a reply of the pipeline's own, has numbered lines, or has many items. `@id` markers make none, since
    that is how a corpus records what a person has suggested.
    """
    listed = None if message.items is None else tuple(catalogue.nodes_of(dict.fromkeys(message.items)))
    if message.status:
        return listed
    items = [link for link in links if catalogue.is_item(link.node)]
    named = {link.start: link.node for link in items if link.start is not None}
    if not items or any(message.content[start] == "@" for start in named):
        return None
    # A line's first title is the item, and any other is part of the reason.
    starts, lines = [*named, len(message.content)], [line.span() for line in _NUMBERED.finditer(message.content)]
    firsts = [named[first] for start, end in lines if (first := starts[bisect_left(starts, start)]) < end]
    nodes = listed or tuple(dict.fromkeys(firsts or named.values()))
    is_list = firsts or (listed and lines) or len(nodes) >= _LEAST_IN_SENTENCE or len(items) - len(named) > 1
    return nodes if is_list else None


def closing_question(content: str) -> str:
    """The last paragraph of one of the pipeline's own replies, if it asks something. The rest need not be read."""
    paragraph = content.rpartition("\n\n")[2]
    return paragraph if paragraph.endswith("?") and not _NUMBERED.match(paragraph) else ""
