"""Counts the neighbour evidence. An item keeps only its strongest neighbours, so no table is quadratic in size."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy import sparse

from datasets_scripts.chats import ReadTurn
from modeling_tscr import Graph
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.evidence import Evidence, EvidenceTable

from .item_facts import bags, description_words, incidence, neighbours, rarity_weighted, title_words
from .recipe import PlusRecipe

_FOLDS = 10
# No count is taken over fewer dialogues than this, unless the whole corpus is smaller.
_LEAST_STRETCH = 20
_LATEST_SHARE = 0.02
# A pair seen in one dialogue alone would be a record of that dialogue.
_LEAST_DIALOGUES = 2
_CO_MENTIONS = 128
_SIMILAR = 32
_HUB = 100
# A word in this share of the items or of the dialogues tells nothing.
_COMMON_WORD = 0.05
_SHRINKAGE = 2.0
# Brings a chance or a cosine to about the size of a log lift.
_SCALE = 3.0


def fold_of(count: int) -> np.ndarray:
    """The fold, from 1 up, of each of `count` dialogues: equal stretches of time."""
    return 1 + np.arange(count) * min(_FOLDS, max(2, count // _LEAST_STRETCH)) // count


class EvidenceCounter:
    """Builds evidence tables from the catalogue and any list of dialogues, oldest first.

    Args:
        words: The tokenizer's words, whose rows follow those of its tokens.
        spoken: The share of the training dialogues that use a word.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        graph: Graph,
        words: Mapping[str, int],
        spoken: Mapping[str, float],
        recipe: PlusRecipe,
    ) -> None:
        self._recipe, self._shape = recipe, (graph.num_nodes + 2 + len(words), graph.num_items)
        self._fixed: dict[Evidence, sparse.coo_array] = {}
        if recipe.word_match:
            self._fixed[Evidence.WORD] = sparse.vstack(
                [sparse.coo_array((graph.num_nodes + 2, graph.num_items)), _word_matches(catalogue, words, spoken)]
            ).tocoo()
        if recipe.graph_links:
            links = neighbours(graph)
            titles = title_words(catalogue)
            in_titles = sorted({word for title in titles for word in title if word[0] != "("})
            named = links.T.tocsr()
            # An edge counts 1 for an entity with a single item, and slowly less for a busier one.
            named = named * (_SCALE / np.log2(7 + named.sum(axis=1)))[:, None]
            similar = _SCALE * _similar_items(links)
            similar.resize(named.shape)
            self._fixed[Evidence.GRAPH] = (named + similar).tocoo()
            self._fixed[Evidence.TITLE] = _similar_items(bags(titles, {word: i for i, word in enumerate(in_titles)}))

    def table(self, dialogues: Sequence[list[ReadTurn]]) -> EvidenceTable:
        """Fold 0, for chats that come after all the dialogues, and each fold of `fold_of` without its own."""
        num_nodes, num_items = self._shape
        turns = [(row, turn) for row, dialogue in enumerate(dialogues) for turn in dialogue]

        def per_dialogue(cells: list[tuple[int, int]], width: int) -> sparse.csr_array:
            return incidence((row for row, _ in cells), (node for _, node in cells), (len(dialogues), width))

        liked = per_dialogue(
            [(row, node) for row, turn in turns for node, dislike, _ in turn.reading.mentions if not dislike], num_nodes
        )
        named = per_dialogue([(row, item) for row, turn in turns for item in turn.items], num_items)
        offered = per_dialogue([(r, i) for r, turn in turns for i in turn.items if turn.role == "assistant"], num_items)
        folds = fold_of(len(dialogues))

        starts, entries, popularity, done = [], [], [], 0
        for fold in range(folds[-1] + 1):
            others = np.flatnonzero(folds != fold)
            matrices = dict(self._fixed)
            if self._recipe.co_mention:
                matrices |= _co_mention(liked[others], named[others])
            columns = [[m.row, m.col, np.full(m.nnz, kind), m.data] for kind, m in matrices.items()]
            nodes, *rest = (np.concatenate(parts) for parts in zip([np.zeros(0, int)] * 4, *columns, strict=True))
            order = np.argsort(nodes, kind="stable")
            entries.append([column[order] for column in rest])
            starts.append(done + np.searchsorted(nodes[order], np.arange(num_nodes + 1)))
            done += len(nodes)
            popularity.append(self._popularity(named, offered, folds, fold))

        table = EvidenceTable(num_nodes, num_items, done, len(starts))
        items, kinds, strengths = (np.concatenate(column) for column in zip(*entries, strict=True))
        arrays = {"starts": starts, "items": items, "kinds": kinds, "strengths": strengths, "popularity": popularity}
        table.load_state_dict({name: torch.from_numpy(np.asarray(array)) for name, array in arrays.items()})
        return table

    def _popularity(
        self, named: sparse.csr_array, offered: sparse.csr_array, folds: np.ndarray, fold: int
    ) -> np.ndarray:
        """`(items, figures)`: log counts outside a fold, three trends from the time before it, and whether unseen."""
        others = (folds != fold) * len(folds) / max(1, np.sum(folds != fold))
        counts = others @ named
        figures = [np.log(others @ offered + 0.5), np.log(counts + 0.5)]
        now = fold or folds[-1] + 1
        before, folds_ago = folds < now, np.maximum(now - 1 - folds, 0)
        latest = np.arange(len(folds)) >= before.sum() - max(_LEAST_STRETCH, _LATEST_SHARE * len(folds))
        for recency in (latest, folds_ago == 0, 0.6**folds_ago):
            weights = 1.0 * before * recency * self._recipe.recent_popularity
            figures.append(np.log((weights @ named + 1) / (counts * weights.mean() + 1)))
        return np.stack([*figures, counts == 0], axis=1)


def _co_mention(sources: sparse.csr_array, items: sparse.csr_array) -> dict[Evidence, sparse.coo_array]:
    """`(nodes, items)` evidence from which `(dialogues, nodes)` occur with which `(dialogues, items)`."""
    together = (sources.T @ items).tocoo()
    kept = (together.data >= _LEAST_DIALOGUES) & (together.row != together.col)
    rows, columns, counts = together.row[kept], together.col[kept], together.data[kept]
    of_source = sources.sum(axis=0)[rows]
    expected = of_source * items.sum(axis=0)[columns] / sources.shape[0]
    strengths = {
        Evidence.LIFT: np.log((counts + _SHRINKAGE) / (expected + _SHRINKAGE)),
        Evidence.CHANCE: _SCALE * counts / (of_source + _SHRINKAGE),
    }
    return {
        kind: _strongest(sparse.coo_array((values, (rows, columns)), together.shape), _CO_MENTIONS)
        for kind, values in strengths.items()
    }


def _word_matches(catalogue: Catalogue, words: Mapping[str, int], spoken: Mapping[str, float]) -> sparse.coo_array:
    """`(words, items)`: the words of titles and descriptions, the stronger the rarer they are there and in chats."""
    matches = (bags(title_words(catalogue), words) + bags(description_words(catalogue), words)).T.tocsr()
    share = np.maximum(matches.sign().sum(axis=1) / len(catalogue), [spoken.get(word, 0) for word in words])
    telling = np.log(_COMMON_WORD / np.maximum(share, _COMMON_WORD / 10)).clip(min=0)
    matches = (matches * telling[:, None]).tocsr()
    matches.eliminate_zeros()
    return matches.tocoo()


def _similar_items(features: sparse.csr_array) -> sparse.coo_array:
    """`(items, items)`: cosine through the features that few items share. Common ones would pair all with all."""
    rare = rarity_weighted(features)[:, np.flatnonzero(features.sum(axis=0) <= _HUB)]
    cosines = (rare @ rare.T).tocoo()
    cosines.data[cosines.row == cosines.col] = 0
    return _strongest(cosines, _SIMILAR)


def _strongest(matrix: sparse.coo_array, count: int) -> sparse.coo_array:
    """Each row's `count` largest positive entries."""
    order = np.lexsort((matrix.col, -matrix.data, matrix.row))
    rows = matrix.row[order]
    order = order[(np.arange(len(rows)) - np.searchsorted(rows, rows) < count) & (matrix.data[order] > 0)]
    return sparse.coo_array((matrix.data[order], (matrix.row[order], matrix.col[order])), matrix.shape)
