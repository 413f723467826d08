"""Runs a pretrained sentence encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from .tokenization_padding import ABSENT

MOST_PIECES = 96
# For so few pieces, reading the weights takes most of the time, so one padded pass is faster than several.
_PIECES_IN_ONE_PASS = 64
# Each takes `(texts, pieces, width)` states and a `(texts, pieces, 1)` mask. A mean is a sum once it is normalised.
POOLINGS = {
    "mean": lambda states, real: (states * real).sum(dim=1),
    "weightedmean": lambda states, real: (states * real * real.cumsum(dim=1)).sum(dim=1),
    "max": lambda states, real: states.masked_fill(~real, -torch.inf).amax(dim=1),
    "cls": lambda states, real: states[:, 0],
    "lasttoken": lambda states, real: (states * (real & ~F.pad(real[:, 1:], (0, 0, 0, 1)))).sum(dim=1),
}


class SentenceEncoder(nn.Module):
    """A frozen encoder, whose vectors are centred and reduced to the directions that matter in the corpus."""

    centre: Tensor
    basis: Tensor

    def __init__(self, encoder: PreTrainedModel, pooling: str, size: int = 0) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling
        self.register_buffer("centre", torch.zeros(encoder.config.hidden_size))
        self.register_buffer("basis", torch.zeros(encoder.config.hidden_size, size))

    @property
    def width(self) -> int:
        return len(self.centre)

    def set_projection(self, centre: Tensor, basis: Tensor) -> None:
        self.centre, self.basis = centre, basis

    @torch.no_grad()
    def forward(self, pieces: Tensor, lengths: Tensor) -> Tensor:
        """`(texts, size)` vectors for texts whose pieces lie end to end."""
        return self.reduce(self.embed(pieces, lengths))

    def embed(self, pieces: Tensor, lengths: Tensor) -> Tensor:
        """The encoder's own unit vectors. Equal texts run once, and texts of similar length run together."""
        real = torch.arange(MOST_PIECES, device=lengths.device) < lengths[:, None]
        table = torch.full_like(real, ABSENT, dtype=torch.int64).masked_scatter(real, pieces)
        if torch.compiler.is_compiling():
            return self._pooled(table.to(self.basis.device)) * (lengths > 0).to(self.basis.device)[:, None]
        table, rows_of_texts = table.unique(dim=0, return_inverse=True)
        vectors = torch.zeros(len(table), self.width, device=self.basis.device)
        widths = ((table != ABSENT).sum(dim=1) + 3) // 4 * 4
        if widths.max() * widths.count_nonzero() <= _PIECES_IN_ONE_PASS:
            widths = widths.max() * widths.sign()
        for width in widths[widths > 0].unique().tolist():
            for rows in (widths == width).nonzero().squeeze(1).split(64):
                vectors[rows] = self._pooled(table[rows, :width].to(vectors.device))
        return vectors[rows_of_texts]

    def reduce(self, vectors: Tensor, centre: Tensor | None = None) -> Tensor:
        """`(texts, size)` unit vectors. The centre is that of chat messages, unless another is given."""
        return F.normalize((vectors.to(self.basis.dtype) - (self.centre if centre is None else centre)) @ self.basis)

    def centre_of(self, known: Tensor, directions: Tensor) -> Tensor:
        """The centre, after the reduction, that turned the `known` vectors into `directions`.

        Each direction points from that centre to its own vector, so the centre is where those lines meet.
        """
        known, directions, basis = (x.float().cpu() for x in (known, directions, self.basis))
        across = torch.eye(directions.shape[1]) - directions[:, :, None] * directions[:, None]
        return (across.sum(dim=0).pinverse() @ (across @ (known @ basis)[:, :, None]).sum(dim=0)).T

    def reduce_about(self, centre: Tensor, vectors: Tensor) -> Tensor:
        """As `reduce`, about what `centre_of` gave."""
        return F.normalize(vectors.float().cpu() @ self.basis.float().cpu() - centre)

    def _pooled(self, ids: Tensor) -> Tensor:
        real = ids != ABSENT
        states = self.encoder(input_ids=ids.clamp(min=0), attention_mask=real.long()).last_hidden_state
        return F.normalize(POOLINGS[self.pooling](states.float(), real[..., None]))


def end_to_end(texts: list[list[int]]) -> tuple[Tensor, Tensor]:
    """The `pieces` and `lengths` of some spelt texts."""
    pieces = torch.tensor([piece for text in texts for piece in text], dtype=torch.int64)
    return pieces, torch.tensor(list(map(len, texts)))
