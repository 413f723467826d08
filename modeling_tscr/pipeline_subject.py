"""Says what a catalogue holds. It names kinds of thing only where two signs agree, and else quotes the catalogue."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .catalogue_roles import MAKER, MAKER_OF_WORKS, STOCK
from .pipeline_offer import Offer, Value

_NAMED = 3
_LONGEST_NAME = 40
_TITLES_JUDGED = 200
# A value that nearly every item has, as "Clothing" above "Hoodies", divides nothing.
_NEARLY_ALL = 0.75
_GENRE = re.compile("genre|题材")
_KIND = re.compile(r"categor|(?<!fuel_)(?<!fuel)(?<!employment_)type$|^kind$|品类|类型|分类|类别")
_KIND_OF_PRODUCT = re.compile("prod(?:uct)?_?type|品类|住宿类型")
_TOPIC = re.compile("subject|topic|department|cuisine|food|activity|style|菜系")
_BRAND = re.compile(f"{MAKER.pattern}|make|mfr|品牌")
_PLURAL = re.compile(r"[a-z]{2}(?:[^siu\W]|e)s$|^[A-Z]{2,}s$")
_NO_PLURAL = re.compile(r"(?:wear|ware|ture|ing|ment|gear|decor|lery|lry|food|coffee|tea|[^a-z])$")
_SECOND_NAME = re.compile(r"(?:,| &| and| /) .*")


class Group(NamedTuple):
    """Some items on offer that one word or phrase asks for."""

    name: str
    nodes: np.ndarray


class Subject(NamedTuple):
    """`phrase` follows "I can help you find". `are_things` says that the names of the `groups` are plural nouns."""

    phrase: str
    groups: Sequence[Group] = ()
    column: str = ""
    are_things: bool = False


def subject(offer: Offer) -> Subject:
    if not len(offer.nodes):
        return Subject("nothing, as no item is in stock")
    columns = sorted((name for name in offer.values if telling_values(offer, name)), key=_vagueness)
    column = next(iter(columns), "")
    values = telling_values(offer, column) if column else []
    groups = [Group(value.name, offer.holders(value)) for value in values[: _NAMED + 1]]
    is_whole = len(values) <= _NAMED and sum(len(group.nodes) for group in groups) >= len(offer.nodes)
    is_works = any(map(MAKER_OF_WORKS.fullmatch, offer.values)) or "作者" in offer.values or _GENRE.search(column)
    if _KIND.search(column) and not is_works and (_KIND_OF_PRODUCT.fullmatch(column) or _are_things(offer, groups)):
        groups = [group._replace(name=_as_things(group.name)) for group in groups]
        return Subject(_listed(groups, is_whole), groups, column, are_things=True)
    if not is_works and not _KIND.search(column) and (things := _things_of_titles(offer)):
        return Subject(_listed(things, sum(len(x.nodes) for x in things) == len(offer.nodes)), things, "", True)
    noun = "titles" if is_works else "items"
    if not groups:
        titles = [f'"{offer.catalogue[node].title}"' for node in offer.nodes[:_TITLES_JUDGED].tolist()]
        titles = [title for title in titles if len(title) <= _LONGEST_NAME][:2]
        count = f"{len(offer.nodes):,} items" if len(offer.nodes) > 1 else "one item"
        return Subject(_listed(titles, len(titles) == len(offer.nodes)) if titles else count)
    if _GENRE.search(column) or _KIND.search(column):
        phrase = f"{noun} in {_listed(groups, is_whole)}"
    elif _BRAND.fullmatch(column):
        phrase = f"{noun} by {_listed(groups, is_whole)}"
    else:
        phrase = f"{noun} by {offer.facets.label(column)} ({_listed(groups, is_whole)})"
    return Subject(phrase, groups, column)


def telling_values(offer: Offer, column: str) -> list[Value]:
    """A column's commonest values that are short and that set some items apart, if they cover much of the offer."""
    values = [x for x in offer.values[column] if 1 < len(x.name) <= _LONGEST_NAME and x.name != "Uncategorized"]
    if _KIND.search(column) or _GENRE.search(column):
        return [x for x in values if x.holders <= _NEARLY_ALL * len(offer.nodes) or _GENRE.search(column)] or values
    is_telling = len(values) > 1 and values[0].holders > 1 and not STOCK.fullmatch(column)
    return values if is_telling else []


def _vagueness(column: str) -> tuple[int, int]:
    signs = (_GENRE.search, _KIND.search, _TOPIC.search, _BRAND.fullmatch)
    return next((place for place, sign in enumerate(signs) if sign(column)), len(signs)), len(column)


def _are_things(offer: Offer, groups: Sequence[Group]) -> bool:
    """Whether categories are written as plurals, or one of them is also what its items' titles end with."""
    if 2 * sum(bool(_PLURAL.search(group.name)) for group in groups) > len(groups):
        return True
    if not (terms := offer.terms):
        return False
    for name, nodes in groups:
        kinds = [terms.kind_of(offer.catalogue[node].title)[0] for node in nodes[:_TITLES_JUDGED].tolist()]
        if (kind := terms.kind_of(name)[0]) and 2 * kinds.count(kind) > len(kinds):
            return True
    return False


def _things_of_titles(offer: Offer) -> list[Group]:
    """The last words of titles that descriptions use as common nouns: "Ocean Blue Shirt" is "a cotton shirt"."""
    if not (offer.catalogue.is_shop and (terms := offer.terms)):
        return []
    sample = offer.nodes[:: 1 + len(offer.nodes) // _TITLES_JUDGED]
    kinds, spelt = [], {}
    for item in map(offer.catalogue.__getitem__, sample.tolist()):
        kinds.append(kind := terms.kind_of(item.title)[0])
        words = (x for x in re.findall(r"\b[a-z]+\b", item.description[:500]) if terms.stem(x) == kind)
        if word := next(words, None):
            spelt[kind] = word
    counts = Counter(kind for kind in kinds if kind in spelt)
    if 2 * counts.total() < len(sample):
        return []
    common = counts.most_common(_NAMED + 1)
    return [Group(_as_things(spelt[kind]), sample[np.array(kinds) == kind]) for kind, _ in common]


def _as_things(name: str) -> str:
    """A category as a plural in running text.

    >>> list(map(_as_things, ["Tables & desks", "Road Bike", "TV Bench", "Accessory", "Bar furniture", "Prime Lens"]))
    ['tables', 'road bikes', 'TV benches', 'accessories', 'bar furniture', 'prime lenses']
    """
    first = _SECOND_NAME.sub("", name)
    name = first if _PLURAL.search(first) else name
    name = " ".join(word.lower() if word.istitle() else word for word in name.split())
    if (_PLURAL.search(name) and not name.endswith("lens")) or _NO_PLURAL.search(name.lower()):
        return name
    if re.search("[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith(("s", "x", "ch", "sh")) else f"{name}s"


def _listed(parts: Sequence[Group | str], is_whole: bool) -> str:
    names = list(dict.fromkeys(part if isinstance(part, str) else part.name for part in parts))
    *first, last = names if is_whole and len(names) <= _NAMED else [*names[:_NAMED], "more"]
    return f"{', '.join(first)} and {last}" if first else last
