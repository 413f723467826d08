"""The scores that a model has to beat before it has learned anything."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from datasets import Dataset
from scipy import sparse

from datasets_scripts.corpus import iter_dialogues
from datasets_scripts.processors.sequences import labelled_items
from modeling_tscr import TSCRTokenizer
from tscr.sparse import ones_at

from .protocols import Case
from .ranks import Scorer

_CASES_AT_ONCE = 128
# Small enough to do no more than order the items that a baseline leaves tied.
_TIE_BREAK = 1e-7


class Baselines:
    """Counts the mentions of some splits. Each baseline gives every case `(items,)` scores.

    Attributes:
        offered: `(items,)` how many of the assistants' messages name each item.
        total: The same for both speakers.
    """

    def __init__(self, splits: Iterable[Dataset], tokenizer: TSCRTokenizer) -> None:
        graph = tokenizer.catalogue.graph
        mentions = [
            (row, item, turn.is_answer)
            for row, turns in enumerate(turns for split in splits for turns in iter_dialogues(split))
            for turn, items in zip(turns, labelled_items(turns, tokenizer), strict=True)
            for item in items
        ]
        rows, items, offers = np.array(mentions, np.int64).reshape(-1, 3).T
        self.offered = np.bincount(items[offers == 1], minlength=graph.num_items)
        self.total = np.bincount(items, minlength=graph.num_items)
        self._ties = _TIE_BREAK * self.offered / self.offered.max(initial=1)
        self._dialogues = ones_at(np.stack([rows, items], axis=1), (int(rows.max(initial=0)) + 1, graph.num_items))
        ends = tokenizer.catalogue.facts[:, ::2]
        self._attributes = ones_at(np.sort(ends)[:, ::-1], (graph.num_nodes, graph.num_items))
        self.by_name: dict[str, Scorer] = {
            "popularity": self.popularity,
            "co-mention": self.co_mention,
            "attributes": self.attributes,
            "copy-last": self.copy_last,
        }

    def popularity(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        return (self.offered for _ in cases)

    def co_mention(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        """Summed over the items mentioned so far: the share of an item's dialogues that have the candidate too."""
        sizes = self._dialogues.sum(axis=0)
        for mentioned in _chunks([case.mentioned for case in cases], len(sizes)):
            shares = (mentioned / np.maximum(sizes, 1)) @ self._dialogues.T @ self._dialogues
            yield from (shares - mentioned * (sizes > 0)).toarray().round(6) + self._ties

    def attributes(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        """How many of the genres, people and other entities that the chat names, bar dislikes, the candidate has."""
        for named in _chunks([case.attributes for case in cases], self._attributes.shape[0]):
            yield from (named @ self._attributes).toarray() + self._ties

    def copy_last(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        """The items mentioned so far, newest first, with all the others tied behind them."""
        for case in cases:
            scores = np.zeros(len(self.total), dtype=np.int32)
            for age, item in enumerate(case.mentioned, start=1):
                scores[item] = age
            yield scores


def _chunks(nodes: list[tuple[int, ...]], width: int) -> Iterator[sparse.csr_array]:
    for start in range(0, len(nodes), _CASES_AT_ONCE):
        chunk = nodes[start : start + _CASES_AT_ONCE]
        yield ones_at([(row, node) for row, some in enumerate(chunk) for node in some], (len(chunk), width))
