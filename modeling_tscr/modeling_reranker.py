"""Reorders the best few hundred items, by weighing the network against the evidence in a non-linear way."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .modeling_evidence import POPULARITY_FIGURES, Evidence

CANDIDATES = 300
# The log-probability and the best one, whether mentioned, how many mentions, two similarities, and the evidence.
FEATURES = 6 + POPULARITY_FIGURES + 3 * len(Evidence)
_HIDDEN = 16


class Reranker(nn.Module):
    """Shares out the candidates' total probability anew. It is fitted on dialogues that no other part has seen."""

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
        """`(queries, candidates)` log-probabilities from `(queries, candidates, FEATURES)`, whose first is the old."""
        old, standard = features[..., 0], (features - self.centre) / self.scale
        change = self.output(F.relu(self.hidden(standard))) + self.direct(standard)
        return (old + change.squeeze(-1)).log_softmax(dim=1) + old.logsumexp(dim=1, keepdim=True)
