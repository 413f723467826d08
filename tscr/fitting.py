"""The training loop: one epoch at a time, with a running average of the weights."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm.auto import tqdm

from .hardware import precision
from .recipe import Recipe
from .task import Samples, as_tensors


def fit(model: nn.Module, samples: Samples, recipe: Recipe, accelerator: Accelerator, seed: int) -> Iterator[float]:
    """Train for as long as the caller asks, yielding each epoch's mean loss.

    At each yield, `model` holds the running average of the trained weights.
    """
    order = np.random.default_rng(seed)
    steps = max(1, round(len(samples) / max(recipe.batch_size, 2 * accelerator.num_processes)))
    student = copy.deepcopy(model).train()
    weights: list[Tensor] = list(student.parameters())
    average: list[Tensor] = list(model.parameters())
    starting = [weight.detach().clone() for weight in weights]
    decays = [
        min(1.0, recipe.learning_rate * (recipe.embedding_decay if "embeddings" in name else recipe.weight_decay))
        for name, _ in student.named_parameters()
    ]
    accelerator.free_memory()
    student, optimizer = accelerator.prepare(student, torch.optim.Adam(weights, recipe.learning_rate, fused=True))

    done = 0
    while True:
        total = torch.zeros((), device=accelerator.device)
        batches = np.array_split(order.permutation(len(samples)), steps)
        for rows in tqdm(batches, desc="Steps", leave=False, disable=None if accelerator.is_main_process else True):
            batch = samples[rows[accelerator.process_index :: accelerator.num_processes].tolist()]
            with precision(accelerator.device, recipe.mixed_precision):
                loss = student(**as_tensors(batch, accelerator.device)).loss
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(weights, recipe.max_grad_norm)
            optimizer.step()
            optimizer.zero_grad()
            total += loss.detach()
            done += 1
            # Early on the span is shorter, so that the starting weights fade out quickly.
            span = max(1.0, min(recipe.average_epochs * steps, done / 3))
            with torch.no_grad():
                # Decay pulls towards the starting weights and not towards zero, so what they know stays.
                torch._foreach_lerp_(weights, starting, decays)
                torch._foreach_lerp_(average, weights, 1 / span)

        mean_loss = accelerator.reduce(total, "mean").item() / steps
        if not math.isfinite(mean_loss):
            raise ValueError(f"The loss is {mean_loss}, so training has diverged. Try a lower --learning_rate.")
        yield mean_loss
