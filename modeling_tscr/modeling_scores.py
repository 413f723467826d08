"""The scores of TSCRKG+ before reranking.

They have two parts: a distribution over the items that are new to the chat, and the odds of returning to each item that
the chat has mentioned. `of_all` joins the two into one distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Found(NamedTuple):
    """The `(entries,)` evidence for a batch.

    Attributes:
        pairs: The pair of a query and a source that each entry comes from.
        cells: Its place in a flattened `(queries, items)` table.
    """

    pairs: Tensor
    cells: Tensor
    kinds: Tensor
    strengths: Tensor
    disliked: Tensor


@dataclass(frozen=True)
class Scores:
    """One network's scores for a batch, or the mean of several networks'.

    Attributes:
        new: `(queries, items)` log-probabilities, given that the item is a new one.
        return_cells, return_odds: `(returns,)` each mentioned item's place in the flattened `new`, and the
            log-odds of returning to it as against offering any new item.
        weighted: `(entries,)` what each entry of `found` added.
        similarities: Pairs of `(queries, width)` and `(items, width)` vectors whose products went into `new`.
    """

    new: Tensor
    return_cells: Tensor
    return_odds: Tensor
    found: Found
    weighted: Tensor
    similarities: list[tuple[Tensor, Tensor]]

    @classmethod
    def mean(cls, members: Sequence[Self]) -> Self:
        if len(members) == 1:
            return members[0]

        def average(name: str) -> Tensor:
            return torch.stack([getattr(member, name) for member in members]).mean(dim=0)

        similarities = [
            (torch.cat([left for left, _ in pairs], dim=1) / len(members), torch.cat([x for _, x in pairs], dim=1))
            for pairs in zip(*(member.similarities for member in members), strict=True)
        ]
        return replace(
            members[0],
            new=average("new").log_softmax(dim=1),
            return_odds=average("return_odds"),
            weighted=average("weighted"),
            similarities=similarities,
        )

    @property
    def return_queries(self) -> Tensor:
        return self.return_cells // self.new.shape[1]

    def of_all(self) -> Tensor:
        """`(queries, items)` log-probabilities."""
        odds = self.new.flatten().scatter(0, self.return_cells, self.return_odds)
        return odds.view_as(self.new) - self._log_total()[:, None]

    def of(self, queries: Tensor, items: Tensor) -> Tensor:
        """Some cells of `of_all`, without the cost of the others."""
        cells = queries * self.new.shape[1] + items
        match = cells[:, None] == self.return_cells
        odds = torch.where(match.any(dim=1), (match * self.return_odds).sum(dim=1), self.new.flatten().gather(0, cells))
        return odds - self._log_total().index_select(0, queries)

    def _log_total(self) -> Tensor:
        return self.new.new_ones(self.new.shape[0]).index_add_(0, self.return_queries, self.return_odds.exp()).log()
