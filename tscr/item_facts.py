"""What the catalogue says about each item, as sparse matrices and as text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse

from modeling_tscr import Graph
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.words import phrase_of, split_qualifier

_FACTS_IN_TEXT = 10
# A word or entity gets an embedding when this many items share it.
_LEAST_ITEMS_PER_WORD = 4
_LEAST_ITEMS_PER_ENTITY = 3
_GRAPH_WEIGHT = 2.0


def catalogue_words(catalogue: Catalogue) -> list[str]:
    """The words that several titles or descriptions share."""
    texts = [*title_words(catalogue), *description_words(catalogue)]
    counts = Counter(word for text in texts for word in dict.fromkeys(text))
    return [word for word, count in counts.items() if count >= _LEAST_ITEMS_PER_WORD]


def item_features(catalogue: Catalogue, graph: Graph, words: Mapping[str, int]) -> tuple[np.ndarray, sparse.csr_array]:
    """The entity nodes that get an embedding, and the `(items, words + entities)` weights that make item vectors."""
    links = neighbours(graph)
    entities = graph.num_items + np.flatnonzero(links.sum(axis=0)[graph.num_items :] >= _LEAST_ITEMS_PER_ENTITY)
    text = unit_rows(bags(title_words(catalogue), words)) + rarity_weighted(bags(description_words(catalogue), words))
    return entities, sparse.hstack([text, _GRAPH_WEIGHT * unit_rows(links[:, entities])], format="csr")


def neighbours(graph: Graph) -> sparse.csr_array:
    """`(items, nodes)`: 1 where an edge joins the two, in either direction."""
    ends = np.concatenate([graph.edges[:, ::2], graph.edges[:, ::-2]])
    ends = ends[ends[:, 0] < graph.num_items]
    return incidence(ends[:, 0], ends[:, 1], (graph.num_items, graph.num_nodes))


def incidence(rows: Iterable[int], columns: Iterable[int], shape: tuple[int, int]) -> sparse.csr_array:
    """1 at each of the given cells, however often it is given."""
    cells = np.fromiter(rows, np.int64), np.fromiter(columns, np.int64)
    return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape=shape).sign()


def title_words(catalogue: Catalogue) -> list[list[str]]:
    """The words of each title, with its year or other qualifier as one more."""
    parts = (split_qualifier(item.title) for item in catalogue)
    return [[*phrase_of(title).split(), *([f"({qualifier})"] if qualifier else [])] for title, qualifier in parts]


def description_words(catalogue: Catalogue) -> list[list[str]]:
    return [phrase_of(item.description).split() for item in catalogue]


def bags(texts: list[list[str]], index: Mapping[str, int]) -> sparse.csr_array:
    """`(texts, words)`: 1 where a text has a word of `index`."""
    cells = [(row, index[word]) for row, words in enumerate(texts) for word in words if word in index]
    return incidence((row for row, _ in cells), (column for _, column in cells), (len(texts), len(index)))


def rarity_weighted(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each column weighted by its inverse document frequency, in rows of unit length."""
    return unit_rows(matrix * np.log((1 + matrix.shape[0]) / np.maximum(matrix.sum(axis=0), 1)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return (matrix / np.maximum(lengths, 1e-9)[:, None]).tocsr().astype(np.float32)


def item_texts(catalogue: Catalogue, graph: Graph) -> list[str]:
    """A passage about each item for a sentence encoder: title, best-known facts, description."""
    facts = graph.item_facts()
    facts = facts[(facts[:, 0] < graph.num_items) & (facts[:, 2] >= graph.num_items)]
    # The commonest relations say the most, and within one the commonest values are the best known.
    per_relation, per_entity = np.bincount(facts[:, 1]), np.bincount(facts[:, 2])
    names: dict[int, list[str]] = defaultdict(list)
    for item, _, entity in facts[np.lexsort((-per_entity[facts[:, 2]], -per_relation[facts[:, 1]]))].tolist():
        names[item].append(graph.entities[entity - graph.num_items])
    return [
        " ".join(
            [f"{item.title}.", item.description[:300], ", ".join(list(dict.fromkeys(names[node]))[:_FACTS_IN_TEXT])]
        )
        for node, item in enumerate(catalogue)
    ]
