"""The reranker: a small network that reorders the best few hundred items, from their scores and their evidence."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .catalogue_features import Evidence
from .modeling_evidence import POPULARITY_FIGURES
from .modeling_scores import Scores

CANDIDATES = 300
# A candidate's features are its log-probability, the best log-probability, the number of mentioned items, two
# similarities, whether it was mentioned, its popularity, and three summaries of each kind of evidence.
FEATURES = 6 + POPULARITY_FIGURES + 3 * len(Evidence)
_HIDDEN = 16
# More than any two log-probabilities differ by.
_BARRED = 1000.0


class Reranker(nn.Module):
    """Divides the candidates' total probability among them again. It is fitted on the validation dialogues."""

    centre: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(FEATURES))
        self.register_buffer("scale", torch.ones(FEATURES))
        self.hidden = nn.Linear(FEATURES, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, 1, bias=False)
        self.direct = nn.Linear(FEATURES, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        """Give each candidate a new log-probability. The first of its `FEATURES` is its old one."""
        old, standard = features[..., 0], ((features - self.centre) / self.scale).to(self.scale.dtype)
        change = self.output(F.relu(self.hidden(standard))) + self.direct(standard)
        return (old + change.squeeze(-1)).log_softmax(dim=1) + old.logsumexp(dim=1, keepdim=True)


def candidates(scores: Scores, popularity: Tensor, allowed: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The `(queries, items)` log-probabilities, the `(queries, candidates)` best items, and their features.

    The `allowed` items come first, and others only fill the places that are left.
    """
    logits = scores.of_all()
    ranked = logits if allowed is None else torch.where(allowed, logits, logits - _BARRED)
    items = ranked.topk(min(CANDIDATES, logits.shape[1])).indices
    best, (rows, count) = logits.gather(1, items), items.shape
    # Each candidate has a number from 1 up, and every other cell has 0.
    numbers = torch.arange(1, rows * count + 1, device=logits.device).view(rows, count)
    slots = torch.zeros_like(logits, dtype=torch.int64).scatter_(1, items, numbers).flatten()

    def gathered(index: Tensor, values: Tensor, width: int, how: str) -> Tensor:
        table = best.new_zeros((rows * count + 1) * width).scatter_reduce(0, index, values.float(), how)
        return table[width:].view(rows, count, width)

    _, cells, kinds, strengths, disliked = scores.found
    index = slots[cells] * len(Evidence) + kinds
    weighted, strengths, ones = scores.weighted * ~disliked, strengths * ~disliked, torch.ones_like(scores.return_odds)
    mentions = best.new_zeros(rows).index_add_(0, scores.return_queries, ones).log1p()
    similarities = [_products(left, right, items).float() for left, right in scores.similarities]
    of_text = similarities[1] if len(similarities) > 1 else torch.zeros_like(best)
    singles = [best, logits.amax(dim=1, keepdim=True), mentions[:, None], similarities[0], of_text]
    features = [
        torch.stack(torch.broadcast_tensors(*singles), dim=2),
        gathered(slots[scores.return_cells], ones, 1, "sum"),
        popularity[items].float(),
        gathered(index, weighted, len(Evidence), "sum"),
        (gathered(index, strengths, len(Evidence), "sum") + 0.02).log(),
        gathered(index, strengths, len(Evidence), "amax"),
    ]
    return logits, items, torch.cat(features, dim=2)


def _products(queries: Tensor, items: Tensor, candidates: Tensor) -> Tensor:
    """`(queries, candidates)`."""
    return F.embedding(candidates, items).bmm(queries[:, :, None].to(items.dtype)).squeeze(2)
