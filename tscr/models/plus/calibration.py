"""Fits the few weights that say how far each kind of evidence can be trusted, before the networks are trained.

Trained together with the rest on a small corpus, they would still be far from their best when the network overfits.
"""

import numpy as np
import torch

from modeling_tscr import TSCRPlusModel
from tscr.models.samples import Samples, tensors

_STEPS = 60
_BATCH = 64
_LEARNING_RATE = 0.2


def calibrate(model: TSCRPlusModel, samples: Samples, seed: int) -> None:
    """Change `model` in place. Every process does the same, with no dropout, and so gets the same weights."""
    model.eval().requires_grad_(False)
    weights = [weight.requires_grad_() for weight in model.evidence_weights()]
    optimizer = torch.optim.Adam(weights, _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _STEPS)
    order = np.random.default_rng(seed)
    for _ in range(_STEPS):
        rows = order.choice(len(samples), min(_BATCH, len(samples)), replace=False)
        samples.loss(model, tensors(samples.batch(rows, order))).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.requires_grad_(True)
