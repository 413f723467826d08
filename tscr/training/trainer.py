"""The training loop: one epoch at a time, with a running average of the weights."""

import copy
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm.auto import tqdm

from tscr.models.recipe import Recipe
from tscr.models.samples import Samples, tensors

from .hardware import precision
from .storage import Arrays

_ADAM = ("step", "exp_avg", "exp_avg_sq")


class _Objective(nn.Module):
    """Gives the loss by its `forward`, which is the only call that distributed training synchronises."""

    def __init__(self, model: nn.Module, samples: Samples) -> None:
        super().__init__()
        self.model, self._loss = model, samples.loss

    def forward(self, batch: Arrays) -> Tensor:
        return self._loss(self.model, tensors(batch))


class Trainer:
    """Trains a copy of `model`, and keeps `model` itself at the running average of that copy's weights.

    An epoch's random draws depend on the seed and its number alone, so `state` is all that a run needs to go on.
    The `fixed_rows` of each named weight stay as they start. With `size`, only the first so many samples are used.
    """

    def __init__(
        self,
        model: nn.Module,
        samples: Samples,
        recipe: Recipe,
        accelerator: Accelerator,
        seed: int,
        fixed_rows: Mapping[str, np.ndarray] | None = None,
        size: int | None = None,
    ) -> None:
        self.model, self.epochs, self._size = model, 0, size or len(samples)
        self._samples, self._recipe, self._accelerator, self._seed = samples, recipe, accelerator, seed
        self._steps = max(1, round(self._size / max(recipe.batch_size, 2 * accelerator.num_processes)))
        student = copy.deepcopy(model).train()
        self._weights: list[Tensor] = list(student.parameters())
        self._average: list[Tensor] = list(model.parameters())
        self._starting = [weight.detach().clone() for weight in self._weights]
        self._decays = [
            recipe.learning_rate * (recipe.embedding_decay if "embeddings" in name else recipe.weight_decay)
            for name, _ in student.named_parameters()
        ]
        self._fixed = [
            (student.get_parameter(name), torch.from_numpy(rows).to(accelerator.device))
            for name, rows in (fixed_rows or {}).items()
        ]
        accelerator.free_memory()
        self._adam = torch.optim.Adam(self._weights, recipe.learning_rate, fused=True)
        self._student, self._optimizer = accelerator.prepare(_Objective(student, samples), self._adam)

    def epoch(self) -> float:
        """Train for one more epoch, and give its mean loss."""
        accelerator = self._accelerator
        rank, ranks = accelerator.process_index, accelerator.num_processes
        order, draws = (np.random.default_rng([self._seed, self.epochs, stream]) for stream in (0, 1 + rank))
        torch.manual_seed(int(draws.integers(2**63)))
        total = torch.zeros((), device=accelerator.device)
        batches = np.array_split(order.permutation(self._size), self._steps)
        shown = tqdm(batches, desc="Steps", leave=False, disable=None if accelerator.is_main_process else True)
        for done, rows in enumerate(shown, start=self.epochs * self._steps + 1):
            total += self._step(self._samples.batch(rows[rank::ranks], draws), done)
        self.epochs += 1

        loss = accelerator.reduce(total, "mean").item() / self._steps
        if not math.isfinite(loss) or not all(weight.isfinite().all() for weight in self._weights):
            raise ValueError("The loss is not finite, so training has diverged. Try a lower --learning_rate.")
        return loss

    def _step(self, batch: Arrays, done: int) -> Tensor:
        accelerator, recipe = self._accelerator, self._recipe
        with precision(accelerator.device, recipe.mixed_precision):
            loss = self._student(batch)
        accelerator.backward(loss)
        for weight, rows in self._fixed:
            if weight.grad is not None:
                weight.grad.index_fill_(0, rows, 0)
        accelerator.clip_grad_norm_(self._weights, recipe.max_grad_norm)
        self._optimizer.step()
        self._optimizer.zero_grad()
        # Early on the span is shorter, so that the starting weights fade out quickly.
        span = max(1.0, min(recipe.average_epochs * self._steps, done / 3))
        with torch.no_grad():
            # Decay pulls towards the starting weights and not towards zero, so what they know stays.
            torch._foreach_lerp_(self._weights, self._starting, self._decays)
            torch._foreach_lerp_(self._average, self._weights, 1 / span)
        return loss.detach()

    def state(self) -> Arrays:
        arrays = {"epochs": np.array(self.epochs)}
        arrays |= named("weights", self._weights) | named("average", self._average) | named("start", self._starting)
        for number, moments in self._adam.state_dict()["state"].items():
            arrays |= {f"{kind}.{number}": moments[kind].cpu().numpy() for kind in _ADAM}
        return arrays

    def restore(self, state: Arrays) -> None:
        self.epochs = int(state["epochs"])
        for name, weights in (("weights", self._weights), ("average", self._average), ("start", self._starting)):
            copy_named(name, state, weights)
        moments = {
            number: {kind: torch.tensor(state[f"{kind}.{number}"]) for kind in _ADAM}
            for number in range(len(self._weights))
            if f"step.{number}" in state
        }
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})


def named(name: str, weights: Sequence[Tensor]) -> Arrays:
    """A copy of some weights, as `name.0`, `name.1` and so on."""
    return {f"{name}.{number}": weight.detach().to("cpu", copy=True).numpy() for number, weight in enumerate(weights)}


@torch.no_grad()
def copy_named(name: str, arrays: Arrays, weights: Sequence[Tensor]) -> None:
    """Put back what `named` gave."""
    if [weight.shape for weight in weights] != [np.shape(arrays.get(f"{name}.{n}", ())) for n in range(len(weights))]:
        raise ValueError("The unfinished run is from another version of this package. Start again with --overwrite.")
    for number, weight in enumerate(weights):
        weight.copy_(torch.from_numpy(arrays[f"{name}.{number}"]))
