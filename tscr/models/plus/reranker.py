"""Fits the reranker on the validation dialogues, which neither the network nor the evidence has seen."""

import torch
from torch import Tensor

from modeling_tscr.modeling_reranker import Reranker

_FOLDS = 3
_STEPS = 150
_BATCH = 256
_LEARNING_RATE = 0.02
_WEIGHT_DECAY = 0.5


def fit_reranker(features: Tensor, hits: Tensor, dialogues: Tensor, seed: int) -> tuple[Reranker | None, Tensor]:
    """A reranker, or None unless cross-validation shows clearly that it helps, and honest scores for the same cases.

    Args:
        features: `(cases, candidates, FEATURES)`.
        hits: `(cases, candidates)`, 1 at the targets.
        dialogues: `(cases,)` the number of each case's dialogue.

    Returns:
        With the reranker, `(cases, candidates)` log-probabilities, each from a fit that left out its dialogue.
    """
    torch.manual_seed(seed)
    old = features[..., 0]
    crossed = old.clone()
    useful = hits.any(dim=1)
    for fold in range(_FOLDS):
        held_out = dialogues % _FOLDS == fold
        if (rest := useful & ~held_out).any():
            crossed[held_out] = _fit(features[rest], hits[rest])(features[held_out])
    gains = ((crossed - old) * hits).sum(dim=1)
    if not gains.sum() > gains.square().sum().sqrt():
        return None, old
    return _fit(features[useful], hits[useful]), crossed


def _fit(features: Tensor, hits: Tensor) -> Reranker:
    reranker = Reranker()
    spread, reranker.centre = torch.std_mean(features, dim=(0, 1), correction=0)
    reranker.scale = spread.clamp(min=0.05)
    torch.nn.init.zeros_(reranker.output.weight)
    torch.nn.init.zeros_(reranker.direct.weight)
    optimizer = torch.optim.AdamW(reranker.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _STEPS)
    for _ in range(_STEPS):
        rows = torch.randperm(len(features))[:_BATCH]
        optimizer.zero_grad()
        (-(reranker(features[rows]) * hits[rows]).sum(dim=1).mean()).backward()
        optimizer.step()
        schedule.step()
    return reranker.requires_grad_(False)
