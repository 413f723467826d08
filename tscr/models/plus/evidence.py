"""Counts the neighbour evidence. An item keeps only its strongest neighbours, so no table is quadratic in size."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from datasets_scripts.privacy import LEAST_STRETCH, newest_windows, storable
from datasets_scripts.processors.chat_samples import ReadTurn
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_features import Evidence, catalogue_evidence, word_matches
from modeling_tscr.catalogue_sparse import Cells
from modeling_tscr.modeling_evidence import EvidenceTable
from tscr.models.plus import PlusRecipe
from tscr.sparse import ones_at

from .co_choice import CoChoice
from .co_mention import co_mention
from .inherited import Inherited

_FOLDS = 10
_TREND_SHARES = (0.02, 0.1, 0.3)
# A word in this share of the items or of the dialogues tells nothing.
_COMMON_WORD = 0.05
# Another corpus has other tastes, so its counts weigh at most this much beside all the new ones.
_INHERITED_SHARE = 0.3


def fold_of(count: int) -> np.ndarray:
    """The fold, from 1 up, of each of `count` dialogues: equal stretches of time."""
    return 1 + np.arange(count) * min(_FOLDS, max(2, count // LEAST_STRETCH)) // count


class Mentions(NamedTuple):
    """`(cells, 2)` a dialogue and a node that it likes, names as an item, offers, or has as a step of a history."""

    liked: np.ndarray
    named: np.ndarray
    offered: np.ndarray
    steps: np.ndarray


def mentions_of(dialogues: Sequence[list[ReadTurn]], first: int = 0) -> Mentions:
    turns = [(row, turn) for row, dialogue in enumerate(dialogues, first) for turn in dialogue]
    cells = (
        [(row, node) for row, turn in turns for node, dislike, _ in turn.reading.mentions if not dislike],
        [(row, item) for row, turn in turns for item in turn.items],
        [(row, item) for row, turn in turns for item in turn.items if turn.is_answer],
        [(row, node) for row, turn in turns if turn.reading.is_step for node, _, _ in turn.reading.mentions],
    )
    return Mentions(*(np.array(each, np.int64).reshape(-1, 2) for each in cells))


def fixed_evidence(
    catalogue: Catalogue, words: Mapping[str, int], spoken: Mapping[str, float]
) -> dict[Evidence, Cells]:
    """What the catalogue alone gives.

    Args:
        words: The tokenizer's words, whose rows follow those of its tokens.
        spoken: The share of the training dialogues that use a word.
    """
    telling = _telling_words(catalogue, words, spoken, catalogue.graph.num_nodes + 2)
    return {Evidence.WORD: telling, **catalogue_evidence(catalogue)}


class EvidenceCounter:
    """Builds evidence tables from the catalogue's `fixed` evidence and the mentions of any dialogues, oldest first.

    Args:
        shape: The tokenizer's tokens and words together, and the items.
        inherited: What a starting checkpoint counted in other dialogues.
    """

    def __init__(
        self,
        fixed: Mapping[Evidence, Cells],
        shape: tuple[int, int],
        recipe: PlusRecipe,
        inherited: Inherited | None = None,
    ) -> None:
        self._recipe, self._shape = recipe, shape
        used = {
            Evidence.WORD: recipe.word_match,
            Evidence.GRAPH: recipe.graph_links,
            Evidence.TITLE: recipe.graph_links,
        }
        self._fixed = [(kind, fixed[kind]) for kind in used if used[kind] and kind in fixed]
        if recipe.co_mention and inherited:
            self._fixed += inherited.evidence
        self._earlier = inherited.counts if inherited else np.zeros((shape[1], 2))

    def table(self, mentions: Mentions, people: np.ndarray, is_chat: np.ndarray) -> EvidenceTable:
        """Fold 0, for chats that come after all the dialogues, and each fold of `fold_of` without its own.

        Args:
            people: `(dialogues,)` who each is from.
        """
        (num_nodes, num_items), count = self._shape, len(people)
        liked = ones_at(mentions.liked, (count, num_nodes)).astype(np.float32)
        named, offered = (ones_at(x, (count, num_items)).astype(np.float32) for x in (mentions.named, mentions.offered))
        folds, choices = fold_of(count), CoChoice(mentions.steps, people, num_items)

        def evidence(fold: int) -> list[tuple[Evidence, Cells]]:
            if not self._recipe.co_mention:
                return self._fixed
            chats = np.flatnonzero((folds != fold) & is_chat)
            in_chats = co_mention(liked[chats], named[chats]) if len(chats) else {}
            return [*self._fixed, *in_chats.items(), *choices.evidence((folds != fold) & ~is_chat).items()]

        every = range(folds[-1] + 1)
        by_person = ones_at(np.stack([people, np.arange(count)], axis=1), (people.max() + 1, count)).tocsc()
        popularity = np.stack([self._popularity(named, offered, by_person, folds, fold) for fold in every])
        return EvidenceTable.from_folds(map(evidence, every), num_nodes, popularity)

    def _popularity(
        self, named: sparse.csr_array, offered: sparse.csr_array, people: sparse.csc_array, folds: np.ndarray, fold: int
    ) -> np.ndarray:
        """`(items, figures)`: log counts outside a fold, three trends from the time before it, and whether unseen."""

        def count(items: sparse.csr_array, dialogues: np.ndarray) -> np.ndarray:
            return storable((people[:, dialogues] @ items[dialogues]).sign().sum(axis=0))

        others = np.flatnonzero(folds != fold)
        share = max(1, len(others)) / len(folds)
        own = np.stack([count(each, others) for each in (offered, named)], axis=1) / share
        counts = own[:, 1]
        scale = np.minimum(1, _INHERITED_SHARE * own.sum(axis=0) / np.maximum(1, self._earlier.sum(axis=0)))
        figures = [*np.log(own + scale * self._earlier + 0.5).T]
        now = int(np.sum(folds < fold)) if fold else len(folds)
        for size in newest_windows(len(folds), _TREND_SHARES):
            size = min(size, now) * self._recipe.recent_popularity
            recent = count(named, np.arange(now - size, now))
            figures.append(np.log((recent + 1) / (counts * size / len(folds) + 1)))
        return np.stack([*figures, counts == 0], axis=1)


def _telling_words(catalogue: Catalogue, words: Mapping[str, int], spoken: Mapping[str, float], first: int) -> Cells:
    """`(words, items)`: the words of titles and descriptions, the stronger the rarer they are there and in chats."""
    matches = word_matches(catalogue, words, first)
    in_chats = np.array([spoken.get(word, 0) for word in words])[matches.rows - first]
    share = np.maximum(matches.transposed().column_sizes() / len(catalogue), in_chats)
    matches = matches.times(np.log(_COMMON_WORD / np.maximum(share, _COMMON_WORD / 10)))
    return matches.where(matches.values > 0)
