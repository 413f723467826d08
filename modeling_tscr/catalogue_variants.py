"""Finds the items that are one product, such as the sizes of a hoodie, so that a list shows it once."""

import re
from collections import defaultdict

from .catalogue import Catalogue
from .catalogue_roles import MAKER, PARENT, named
from .parsing_words import name_key, split_qualifier, year_of

# A size at the end of a title, after a comma or a dash.
_SIZE = re.compile(
    r"(?:,| [-–/]) (?:[\d.,/x×-]++ ?(?:[cm]?m|in|\"|[km]?g|m?l|oz|[gt]b)"
    r"|(?:size )?(?:x{0,3}[sl]|m|small|medium|large))$",
    re.IGNORECASE,
)
_LETTERS = re.compile(r"[^\W\d]+")
# The descriptions of two variants share at least this much of their words.
_LEAST_SHARED = 0.5
_MOST_COMPARED = 50


def products(catalogue: Catalogue) -> list[list[int]]:
    """The items of each product that has several.

    Variants have one parent. Without one, they have one title, bar a size, and no other year, maker or description.
    """
    parents, makers = named(PARENT, catalogue.columns), named(MAKER, catalogue.columns)
    families = [next((str(item.fields[name]) for name in parents if name in item.fields), None) for item in catalogue]
    ids = set(families)
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for node, (item, family) in enumerate(zip(catalogue, families, strict=True)):
        title = name_key(split_qualifier(item.title)[0] if year_of(item.title) else item.title)
        key = ("title", without_size(title), *(name_key(str(item.fields.get(name))) for name in makers))
        alike[("parent", family or item.id) if family or item.id in ids else key].append(node)
    groups = ((key, nodes) for key, nodes in alike.items() if len(nodes) > 1)
    found = (x for key, nodes in groups for x in ([nodes] if key[0] == "parent" else _by_product(catalogue, nodes)))
    return [nodes for nodes in found if len(nodes) > 1]


def without_size(title: str) -> str:
    return _SIZE.sub("", title)


def _by_product(catalogue: Catalogue, nodes: list[int]) -> list[list[int]]:
    """Divide some items with one title into products."""
    years = {catalogue.years[node] for node in nodes} - {None}
    seen: dict[int | None, list[tuple[list[int], set[str]]]] = defaultdict(list)
    for node in nodes:
        words = set(_LETTERS.findall(catalogue[node].description.casefold()))
        earlier = seen[catalogue.years[node] if len(years) > 1 else None]
        same = (x for x, theirs in earlier[:_MOST_COMPARED] if _are_alike(words, theirs))
        if product := next(same, None):
            product.append(node)
        else:
            earlier.append(([node], words))
    return [product for earlier in seen.values() for product, _ in earlier]


def _are_alike(words: set[str], others: set[str]) -> bool:
    return not words or not others or len(words & others) >= _LEAST_SHARED * len(words | others)
