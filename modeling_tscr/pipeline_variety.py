"""Keeps a list from being five editions of one thing, such as five sequels or five sizes of one sofa."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from .catalogue_names import NameResolver, Rarity
from .parsing_state import ChatState
from .parsing_words import UNSPACED, phrase_of, split_qualifier

POOL = 6
"""How many times as many items are looked at as are shown."""
_MOST_OF_FAMILY = 2
# An item with less than this share of another's probability is no stand-in for it.
_LEAST_SHARE = 0.01
_SERIES = re.compile(r"[:：,(]| [-–—] ")
_LEADING_WORDS, _LEADING_CHARACTERS = 2, 4


def family(node: int, names: NameResolver) -> str:
    """The start of a title: one rare word in capitals, as shops name a range, or else two words.

    So "Toy Story 3" goes with "Toy Story", and "Alien 3" with "Alien: Covenant".
    """
    head = _SERIES.split(split_qualifier(names.catalogue.names[node])[0], maxsplit=1)[0]
    words = phrase_of(head).split() or [head]
    words = words[len(words) > 1 and words[0] in ("the", "a", "an") :]
    if head.partition(" ")[0].isupper() and not head.isupper() and names.rarity(words[0]) == Rarity.RARE:
        return words[0]
    size = _LEADING_CHARACTERS if UNSPACED.match(words[0]) else _LEADING_WORDS
    return " ".join([words[0], *(word for word in words[1:size] if not word.isdigit())])


def varied(scores: Mapping[int, float], tiers: np.ndarray | None, state: ChatState) -> list[int]:
    """Some ranked items in a new order, with at most two of a family while others nearly as good are left.

    A family that the user asks for by name has no such limit, and one that the user has turned down gets no place.
    """
    names, request = state.names, state.request
    said = {word.folded for word in (*request.newest.words, *request.earlier.words)}
    asked = {family(node, names) for node in (*request.asked, *state.asked)}
    turned_down = (x for x in (*state.rejected, *state.disliked) if names.catalogue.is_item(x))
    seen = Counter(dict.fromkeys((family(node, names) for node in turned_down), _MOST_OF_FAMILY))
    weights = dict(scores)
    for node in scores:
        seen[own := family(node, names)] += 1
        if seen[own] > _MOST_OF_FAMILY and own not in asked and not said.issuperset(own.split()):
            weights[node] *= _LEAST_SHARE
    return sorted(weights, key=lambda node: (0 if tiers is None else tiers[node], -weights[node]))
