"""Requests that show a visitor what can be asked. Each is read back, and kept only if it means what it should."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from heapq import nlargest
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from .parsing_limits import THING
from .parsing_messages import OK, Message
from .parsing_state import ChatState
from .parsing_words import UNSPACED, split_qualifier
from .pipeline_edition import Edition
from .pipeline_offer import Offer
from .pipeline_subject import Group, Subject, telling_values

_LEAST, _MOST = 3, 4
_TRIES = 6
_LONGEST_TITLE = 32
_TITLES_JUDGED = 50
_MATTER_OF_TASTE = re.compile("colou?r|material|area|brand|颜色|品牌")
# In each, {0} is a kind of thing, or a value such as a genre.
_ENGLISH = {
    "price": "{0} under {1}",
    "year": "{0} from {1} or later",
    "value": "Show me {0}",
    "like": "Something like {0}",
    "rating": "Best rated {0}",
    "cheapest": "Cheapest {0}",
    "newest": "Newest {0}",
    "refusal": "I like {0}, but no {1}",
    "narrowed": "{0}, but not {1}",
    "open": "What do you recommend?|Show me something|Any suggestions?",
}
_CHINESE = {
    "price": "{1}以下的{0}",
    "year": "{1}年以后的{0}",
    "value": "推荐{0}",
    "like": "我喜欢{0}",
    "rating": "评分最高的{0}",
    "cheapest": "最便宜的{0}",
    "newest": "最新的{0}",
    "refusal": "我喜欢{0}，不要{1}",
    "narrowed": "{0}，不要{1}",
    "open": "有什么推荐？|推荐一下|给我推荐几个",
}


class Example(NamedTuple):
    """A request, with a test of how it was read, and the items that it is meant to find, if it names a group."""

    text: str
    is_read: Callable[[ChatState], object] = lambda _: True
    among: np.ndarray | None = None


def examples(edition: Edition, offer: Offer, subject: Subject) -> list[str]:
    """One request of each sort that the catalogue allows: a limit, a liked item, an order and a refusal."""
    if not len(offer.nodes):
        return []
    writer = _Writer(offer, subject)

    def works(example: Example) -> bool:
        # Only in a chat that has replies is "Customer Support" taken for a call to a shop's staff.
        (state,) = edition.tokenizer.states([[Message("user", example.text), Message("assistant", "", (), OK)]])
        if not state.talk.lists:
            return False
        names_group = state.mentioned or any(limit.column == THING for limit in state.limits)
        if state.unread or not example.is_read(state) or (subject.groups and not names_group):
            return False
        offered = offer.catalogue.in_stock.copy()
        offered[state.excluded] = False
        allowed = edition.chooser.choose(state, offered).allowed
        return bool((allowed if example.among is None else allowed[example.among]).any())

    sorts = (writer.limits(), writer.likes(), writer.orders(), writer.refusals(), writer.values())
    found = list(islice((x.text for sort in sorts for x in islice(filter(works, islice(sort, _TRIES)), 1)), _MOST))
    found += writer.say("open").split("|")[: max(0, _LEAST - len(found))]
    return found


class _Writer:
    """Each method gives requests of one sort, the best first. They start at different groups, for variety."""

    def __init__(self, offer: Offer, subject: Subject) -> None:
        self._offer, self._facets, self._subject = offer, offer.facets, subject
        sample = [x.name for x in subject.groups] or [offer.catalogue[x].title for x in offer.nodes[:9].tolist()]
        is_chinese = any(map(UNSPACED.search, chain(sample, offer.catalogue.columns))) and not any(
            "\u3040" <= letter <= "\u30ff" for name in sample for letter in name
        )
        self._wording = _CHINESE if is_chinese else _ENGLISH

    def say(self, sort: str, *parts: object) -> str:
        text = self._wording[sort].format(*parts)
        return text[0].upper() + text[1:]

    def limits(self) -> Iterator[Example]:
        price, year = self._facets.price, self._column("year")
        for name, nodes in self._groups(0):
            if price and (usual := self._median(price, nodes)) > 0:
                yield Example(self.say("price", name, self._money(_round_above(usual))), _limits(price), nodes)
            elif year and (usual := self._median(year, nodes)) > 0:
                yield Example(self.say("year", name, int(usual // 5 * 5)), _limits(year), nodes)

    def likes(self) -> Iterator[Example]:
        catalogue, nodes = self._offer.catalogue, self._offer.nodes
        if popularity := self._offer.popularity:
            nodes = np.array(catalogue.nodes_of(nlargest(_TITLES_JUDGED, popularity, popularity.__getitem__)))
            nodes = np.concatenate([nodes[catalogue.in_stock[nodes]], self._offer.nodes[:_TITLES_JUDGED]])
        elif column := self._column("popularity"):
            nodes = nodes[np.argsort(-self._facets.measures[column].highs[nodes], stable=True)]
        for node in nodes[:_TITLES_JUDGED].tolist():
            if len(title := split_qualifier(catalogue[node].title)[0]) <= _LONGEST_TITLE:
                yield Example(self.say("like", title), partial(_names_only, node))

    def orders(self) -> Iterator[Example]:
        sorts = {"rating": self._column("rating"), "cheapest": self._facets.price, "newest": self._column("year")}
        for name, nodes in self._groups(1):
            yield from (Example(self.say(sort, name), _limits(x), nodes) for sort, x in sorts.items() if x)

    def refusals(self) -> Iterator[Example]:
        offer, subject = self._offer, self._subject
        if subject.column and not self._facets.is_single(subject.column) and not subject.are_things:
            values = telling_values(offer, subject.column)
            for liked, refused in zip(values[2:], reversed(values[3:8]), strict=False):
                if liked != refused:
                    text = self.say("refusal", liked.name, refused.name)
                    yield Example(text, partial(_refuses, refused.node), offer.holders(liked))
        for column in filter(_MATTER_OF_TASTE.search, offer.values):
            for (name, nodes), refused in zip(self._groups(2), telling_values(offer, column), strict=False):
                if column != subject.column:
                    yield Example(self.say("narrowed", name, refused.name), partial(_refuses, refused.node), nodes)

    def values(self) -> Iterator[Example]:
        for name, nodes in self._groups(3) if self._subject.groups else ():
            yield Example(self.say("value", name), among=nodes)

    def _groups(self, start: int) -> list[Group]:
        groups = list(self._subject.groups) or [Group("items" if self._wording is _ENGLISH else "", self._offer.nodes)]
        start %= len(groups)
        return groups[start:] + groups[:start]

    def _column(self, role: str) -> str | None:
        return next(filter(self._facets.measures.__contains__, self._facets.with_role(role)), None)

    def _median(self, column: str, nodes: np.ndarray) -> float:
        values = self._facets.measures[column].lows[nodes]
        return float(np.median(known)) if len(known := values[~np.isnan(values)]) else 0

    def _money(self, amount: float) -> str:
        unit, number = self._offer.currency, f"{amount:,.2f}".removesuffix(".00")
        if self._wording is _CHINESE:
            return number.replace(",", "") + (unit if UNSPACED.match(unit) else "")
        return f"{unit}{number}" if unit and not unit[-1].isalpha() else f"{number} {unit}".strip()


def _limits(column: str) -> Callable[[ChatState], bool]:
    return lambda state: any(limit.column == column for limit in state.limits)


def _names_only(node: int, state: ChatState) -> bool:
    return node in state.mentioned and not state.disliked


def _refuses(node: int, state: ChatState) -> bool:
    return state.disliked == {node}


def _round_above(amount: float) -> float:
    """The next amount that a person would name.

    >>> [_round_above(amount) for amount in (0.42, 7, 50, 265, 1300, 87_000)]
    [0.5, 8, 60, 300, 1500, 100000]
    """
    scale = 10 ** math.floor(math.log10(amount))
    above = next(step * scale for step in (1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15) if step * scale > amount)
    return int(above) if above % 1 == 0 else round(above, 2)
