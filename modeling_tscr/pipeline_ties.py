"""Finds what ties an item to a chat: a path in the graph, the words of the request, or co-mention."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from .parsing_state import ChatState
from .parsing_words import Passage
from .pipeline_facts import WORDING, Edge, Facts

# People know a film by its stars more than by its editor, so a relation with no wording counts as a vaguer link.
_OBSCURITY = 20
# A link that is vaguer than this says less than co-mention does.
_SPECIFIC = 100
# An obscure link that is vaguer than this, such as a big distributor, says nothing.
_VAGUEST = 2000
# An entity that this share of the items have explains nothing, unless the chat names it.
_HUB_SHARE = 0.4
_MOST_SOURCES = 50
_MOST_WORDS = 3


class Reason(NamedTuple):
    """A reason that `is_common` holds for much of a list, as being a comedy does, and so wants a fact beside it."""

    because: str
    path: Sequence[Edge] = ()
    is_common: bool = False


class Ties:
    """For some items and one chat. Only what the user has named, and does not dislike, ties anything."""

    def __init__(self, tokenizer: Any, model: Any, facts: Facts, chat: ChatState, items: Sequence[int]) -> None:
        self._tokenizer, self._catalogue, self._facts, self._chat = tokenizer, tokenizer.catalogue, facts, chat
        others = {*chat.disliked, *chat.withdrawn, *chat.request.asked}
        named = (node for node in reversed(chat.named) if node not in others)
        self._sources = list(islice(named, _MOST_SOURCES))
        self._partners = model.co_mentions(list(filter(self._catalogue.is_item, self._sources)), items)
        self.is_by_words = bool(chat.request.newest.words and tokenizer.request_share(chat))

    def of(self, item: int) -> Reason | None:
        chat, partner = self._chat, self._partners.get(item)
        if item in chat.mentioned:
            return Reason("asked for by name" if item in chat.request.asked else "mentioned in the chat")
        vagueness, age, via = min(self._links(item), default=(0, 0, None))
        is_telling = via is not None and (partner is None or vagueness <= _SPECIFIC)
        link = self._by_path(item, self._sources[age], via) if via is not None and is_telling else None
        if self.is_by_words and not (link and link.path[1:]):
            link = self._by_words(item, link)
        return link or (None if partner is None else self._together(self._facts.name(partner)))

    def _together(self, name: str) -> Reason:
        if not self._tokenizer.read_chats:
            return Reason(f"chosen together with {name} by other customers")
        return Reason(
            f"often mentioned{' or chosen' * bool(self._tokenizer.history_length)} together with {name}", is_common=True
        )

    def _by_words(self, node: int, link: Reason | None) -> Reason | None:
        """For a chat that describes what it wants, the words that an item has come before a vaguer reason."""
        request, around = self._chat.request, self._facts.edges(node)
        if not link and (meant := next((x.entity for x in request.newest.words if x.entity in around), None)):
            return Reason(f"{self._facts.fact(node, meant)}, to suit the request", [around[meant]], is_common=True)
        item, terms = self._catalogue[node], self._tokenizer.reader.indexes.terms
        in_title = terms.of(item.title)
        own, wanted = (
            terms.of(item.description, self._catalogue.is_shop) | in_title,
            request.earlier.words + request.newest.words,
        )
        words = {word.terms[0]: word.typed for word in wanted if word.typed and own.get(word.terms[0])}
        named = terms.of(self._catalogue.names[link.path[0][2]]).keys() if link else set()
        # In a shop, that its title says "wardrobe" tells more than that it is listed under wardrobes.
        is_titled = self._chat.thing and not in_title.keys().isdisjoint(words)
        if not words or (words.keys() <= named and not is_titled):
            return link
        matches = "matches " + ", ".join(f'"{x}"' for x in _phrases(item.title, words, terms.stem)[:_MOST_WORDS])
        return Reason(f"{link.because}; {matches}", link.path) if link and named.isdisjoint(words) else Reason(matches)

    def _links(self, item: int) -> Iterator[tuple[float, int, int]]:
        """Each path's vagueness, its source's age and the node next to the item. A date in common is no path."""
        facts, catalogue, has_item = self._facts, self._catalogue, False
        for age, source in enumerate(self._sources):
            around, is_item = facts.edges(item), catalogue.is_item(source)
            if source in around:
                # What the chat names is a better reason than a link of its size, until the user names an item.
                size = 0 if is_item else len(catalogue.graph.neighbours(source))
                yield size + 1 if has_item else size / 10, age, source
            elif is_item:
                beside = facts.edges(source)
                for via in (around.keys() & beside.keys()) - self._chat.disliked:
                    size = len(catalogue.graph.neighbours(via))
                    is_known = all(facts.relations[edges[via][1]] in WORDING for edges in (around, beside))
                    is_telling = size <= max(
                        2, _HUB_SHARE * len(catalogue) / (1 if is_known else 3)
                    ) and not facts.is_date(via)
                    if is_telling and (is_known or size * _OBSCURITY <= _VAGUEST):
                        yield size if is_known else size * _OBSCURITY, age, via
            has_item |= is_item

    def _by_path(self, item: int, source: int, via: int) -> Reason:
        facts, chat, around = self._facts, self._chat, self._facts.edges(item)
        if via == source and self._catalogue.is_item(source):
            return Reason(f"{facts.fact(item, via)}, which you named", [around[via]])
        # The other values that the same relation shares are part of the reason.
        shared = chat.liked if via == source else facts.edges(source).keys() - chat.disliked
        others = [x for x, edge in around.items() if x != via and x in shared and edge[:2] == around[via][:2]]
        fact = facts.fact(item, via, *others[:1])
        if via == source:
            return Reason(
                f"{fact}, {'as you asked' if via in chat.liked else 'which you mentioned'}", [around[via]], True
            )
        first, edge = facts.edges(source)[via], around[via]
        is_same = (first[1], first[0] == via) == (edge[1], edge[0] == via)
        role = facts.relations[first[1]].replace("starring", "star")
        link = "like" if is_same else f"the {role} of" if first[0] == source else "a link to"
        return Reason(f"{fact}, {link} {facts.name(source)}", [first, edge])


def _phrases(title: str, words: Mapping[str, str], stem: Callable[[str], str]) -> list[str]:
    """The typed `words`, by their terms. Those that follow each other in a title are one phrase."""
    passage, phrases = Passage(title), dict[str, str]()
    for places in passage.runs(lambda token: stem(token) in words):
        phrase = title[passage.start(places[0]) : passage.end(places[-1])].lower()
        phrases |= {stem(passage.tokens[place]): phrase for place in places if places[1:]}
    return list(dict.fromkeys((dict(words) | phrases).values()))
