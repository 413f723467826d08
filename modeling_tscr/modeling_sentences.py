"""Runs a pretrained sentence encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel


def encode_sentences(encoder: PreTrainedModel, sentence_ids: Tensor) -> Tensor:
    """`(sentences, width)` mean-pooled unit vectors for `(sentences, pieces)` ids that are padded with -1.

    Sentences of like length run together, in a few fixed widths, so that little of the work is padding.
    """
    vectors = torch.zeros(len(sentence_ids), encoder.config.hidden_size, device=sentence_ids.device)
    widths = ((sentence_ids >= 0).sum(dim=1) + 3) // 4 * 4
    for width in widths.unique().tolist():
        for rows in (widths == width).nonzero().squeeze(1).split(64) if width else ():
            ids = sentence_ids[rows, :width]
            real = ids >= 0
            states = encoder(input_ids=ids.clamp(min=0), attention_mask=real.long()).last_hidden_state
            vectors[rows] = F.normalize((states.float() * real[..., None]).sum(dim=1))
    return vectors


class SentenceEncoder(nn.Module):
    """A frozen encoder, whose vectors are centred and reduced to the directions that matter in the corpus."""

    centre: Tensor
    basis: Tensor

    def __init__(self, encoder: PreTrainedModel, size: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.register_buffer("centre", torch.zeros(encoder.config.hidden_size))
        self.register_buffer("basis", torch.zeros(encoder.config.hidden_size, size))

    @torch.no_grad()
    def forward(self, sentence_ids: Tensor) -> Tensor:
        return self.reduce(encode_sentences(self.encoder, sentence_ids))

    def reduce(self, vectors: Tensor, centre: Tensor | None = None) -> Tensor:
        """`(texts, size)` unit vectors. The centre is that of chat messages, unless another is given."""
        return F.normalize((vectors.to(self.basis.dtype) - (self.centre if centre is None else centre)) @ self.basis)
