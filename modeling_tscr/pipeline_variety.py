"""Keeps a list from being five editions of one thing, such as five sequels or five sizes of one sofa."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from .catalogue_names import NameResolver, Rarity
from .parsing_limits import THING
from .parsing_state import ChatState
from .parsing_words import UNSPACED, capitals_of, phrase_of, split_qualifier

POOL = 150
"""How many more items are looked at than are shown."""
_MOST_OF_FAMILY = 2
# Where only words say what is wanted, an item with less than this share of another's probability is no stand-in for it.
_LEAST_SHARE = 0.01
_SERIES = re.compile(r"[:：,(]| [-–—] ")
_LEADING_CHARACTERS = 4
_SMALL = ("part", "the", "and", "of")


def family(node: int, names: NameResolver, asked: Collection[str]) -> str:
    """How a title starts: with one rare word, as the name of a range does, or else with two words.

    So "Toy Story 3" goes with "Toy Story", and "Alien 3" with "Alien: Covenant". Where the user has `asked` for the
    first word, all the items may well have it, so the next one tells their families apart.
    """
    head = _SERIES.split(split_qualifier(names.catalogue.names[node])[0], maxsplit=1)[0]
    words = phrase_of(head).split() or [head]
    first, *rest = words = words[len(words) > 1 and words[0] in ("the", "a", "an") :]
    if first in asked:
        own = (word for word in words if word not in asked and word not in _SMALL)
        return f"{first} {next(own, node)}"
    if UNSPACED.match(first):
        return " ".join(words[:_LEADING_CHARACTERS])
    is_name = names.rarity(first) == Rarity.RARE or first in capitals_of(head)
    is_whole = is_name or not rest or rest[0].isdigit() or rest[0] in _SMALL
    return first if is_whole else f"{first} {rest[0]}"


def varied(scores: Mapping[int, float], tiers: np.ndarray | None, state: ChatState, count: int) -> list[int]:
    """The best `count` of some ranked items, with at most two of a family as long as others can stand in.

    A family that the user has turned down comes last.
    """
    names, request = state.names, state.request
    said = {word.folded for word in (*request.newest.words, *request.earlier.words)}
    said.update(word for node in (*request.asked, *state.asked) for word in family(node, names, ()).split())
    turned_down = (node for node in (*state.rejected, *state.disliked) if names.catalogue.is_item(node))
    seen = Counter(dict.fromkeys((family(node, names, said) for node in turned_down), _MOST_OF_FAMILY))
    is_by_words = request.newest.words and not request.is_by_example and all(x.column != THING for x in state.limits)
    keys, kept = {}, 0
    for node, score in scores.items():
        seen[own := family(node, names, said)] += 1
        is_surplus = seen[own] > _MOST_OF_FAMILY
        weight = score * _LEAST_SHARE if is_surplus else score
        keys[node] = (0 if tiers is None else tiers[node], is_surplus and not is_by_words, -weight)
        if (kept := kept + (not is_surplus)) == count:
            break
    return sorted(keys, key=keys.__getitem__)[:count]
