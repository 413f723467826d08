"""What the catalogue says about each item, as sparse matrices and as text."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import IntEnum
from itertools import pairwise

import numpy as np

from .catalogue import Catalogue
from .catalogue_sparse import Cells, incidence, rarity_weighted, row_products, strongest, summed, unit_rows
from .parsing_words import UNSPACED, phrase_of, split_qualifier

_FACTS_IN_TEXT = 10
# A word or entity gets an embedding when this many items share it.
_LEAST_ITEMS_PER_WORD = 4
_LEAST_ITEMS_PER_ENTITY = 3
_GRAPH_WEIGHT = 2.0
_SIMILAR = 32
_HUB = 100
# Brings a chance or a cosine to about the size of a log lift.
SCALE = 3.0


class Evidence(IntEnum):
    """The kinds of evidence. Evidence is a stored number that ties something in a chat to an item."""

    LIFT = 0  # how much likelier the item is in a dialogue that has the node
    CHANCE = 1  # how likely it is there
    GRAPH = 2  # an edge between them, or neighbours that they share
    TITLE = 3  # words that their titles share
    WORD = 4  # the node is a word, which the item's title or description has


def catalogue_words(catalogue: Catalogue) -> list[str]:
    """The words that several titles or descriptions share."""
    texts = [*title_words(catalogue), *description_words(catalogue)]
    counts = Counter(word for text in texts for word in dict.fromkeys(text))
    return [word for word, count in counts.items() if count >= _LEAST_ITEMS_PER_WORD]


def shared_entities(catalogue: Catalogue) -> np.ndarray:
    """The entity nodes that get an embedding."""
    nodes = np.flatnonzero(np.bincount(_neighbours(catalogue).columns) >= _LEAST_ITEMS_PER_ENTITY)
    return nodes[~catalogue.is_item(nodes)]


def item_features(catalogue: Catalogue, words: Mapping[str, int], entities: np.ndarray) -> Cells:
    """The `(items, words + entities)` weights that make item vectors."""
    links = _neighbours(catalogue)
    links = links.where(np.isin(links.columns, entities))
    return summed(
        unit_rows(_bags(title_words(catalogue), words)),
        rarity_weighted(_bags(description_words(catalogue), words), len(catalogue)),
        unit_rows(links._replace(columns=len(words) + np.searchsorted(entities, links.columns))).times(_GRAPH_WEIGHT),
    )


def catalogue_evidence(catalogue: Catalogue) -> dict[Evidence, Cells]:
    """`(nodes, items)`: an entity's own items, and each item's nearest by shared neighbours and by title words."""
    links, titles = _neighbours(catalogue), title_words(catalogue)
    in_titles = sorted({word for title in titles for word in title if word[0] != "("})
    # An edge counts 1 for an entity with a single item, and slowly less for a busier one.
    named = links.times(SCALE / np.log2(7 + links.column_sizes())).transposed()
    return {
        Evidence.GRAPH: summed(named, _similar_items(links, len(catalogue)).times(SCALE)),
        Evidence.TITLE: _similar_items(_bags(titles, {word: i for i, word in enumerate(in_titles)}), len(catalogue)),
    }


def word_matches(catalogue: Catalogue, words: Mapping[str, int], first_row: int) -> Cells:
    """`(words, items)`, from `first_row` on: 1 for a word of the title or the description, and 2 for both."""
    matches = summed(_bags(title_words(catalogue), words), _bags(description_words(catalogue), words)).transposed()
    return matches._replace(rows=first_row + matches.rows)


def _similar_items(features: Cells, count: int) -> Cells:
    """`(items, items)`: cosine through the features that few items share. Common ones would pair all with all."""
    return strongest(row_products(rarity_weighted(features, count).where(features.column_sizes() <= _HUB)), _SIMILAR)


def _neighbours(catalogue: Catalogue) -> Cells:
    """`(items, nodes)`: 1 where an edge joins the two, in either direction."""
    ends = catalogue.graph.both_ways()
    return incidence(ends[catalogue.is_item(ends[:, 0])])


def title_words(catalogue: Catalogue) -> list[list[str]]:
    """The words of each title, with its year or other qualifier as one more."""
    parts = (split_qualifier(item.title) for item in catalogue)
    return [[*_words(title), *([f"({qualifier})"] if qualifier else [])] for title, qualifier in parts]


def description_words(catalogue: Catalogue) -> list[list[str]]:
    return [_words(item.description) for item in catalogue]


def _words(text: str) -> list[str]:
    """Without spaces, two characters are nearer to a word than one is, so such pairs count too, as they do in a chat.

    >>> _words("3D 恐龙")
    ['3d', '恐', '龙', '恐 龙']
    """
    words = phrase_of(text).split()
    pairs = [] if text.isascii() else [pair for pair in pairwise(words) if all(map(UNSPACED.match, pair))]
    return [*words, *map(" ".join, pairs)]


def _bags(texts: list[list[str]], index: Mapping[str, int]) -> Cells:
    """`(texts, words)`: 1 where a text has a word of `index`."""
    return incidence((row, index[word]) for row, words in enumerate(texts) for word in words if word in index)


def item_texts(catalogue: Catalogue) -> list[str]:
    """A passage about each item for a sentence encoder: title, best-known facts, description."""
    facts = catalogue.facts[~catalogue.is_item(catalogue.facts[:, 2])]
    # The commonest relations say the most, and within one the commonest values are the best known.
    per_relation, per_entity = np.bincount(facts[:, 1]), np.bincount(facts[:, 2])
    names: dict[int, list[str]] = defaultdict(list)
    for item, _, entity in facts[np.lexsort((-per_entity[facts[:, 2]], -per_relation[facts[:, 1]]))].tolist():
        names[item].append(catalogue.names[entity])
    return [
        " ".join(
            [f"{item.title}.", item.description[:300], ", ".join(list(dict.fromkeys(names[node]))[:_FACTS_IN_TEXT])]
        )
        for node, item in enumerate(catalogue)
    ]
