"""Sentence vectors of a corpus's items and messages, in the reduced space that the model works in."""

import hashlib

import numpy as np
import torch

from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.modeling_sentences import SentenceEncoder
from tscr.training.context import RunContext
from tscr.training.storage import Arrays

from .data import PlusData
from .samples import TurnVectors
from .sentence_cache import cached_vectors, encoder_key

_SIZE = 128
_MOST_FOR_BASIS = 50_000
# The directions of most variance say least about taste, so they are scaled down, half as far as whitening would.
_WHITENING = 0.25


class TextSpace:
    """The sentence vectors of a corpus, each of which is computed once and then cached.

    The encoder is left with its fitted projection, which the checkpoint keeps for live chats.

    Attributes:
        items: The `(items, size)` vectors of the items.
        turns: The vectors of the messages of the training split, and then of the validation split.
    """

    def __init__(
        self, encoder: SentenceEncoder, tokenizer: TSCRPlusTokenizer, data: PlusData, context: RunContext, mixed: bool
    ) -> None:
        # An encoder from a starting checkpoint keeps its projection, because the networks were trained on that one.
        inherited = encoder.basis.numpy().tobytes()
        key = encoder_key(encoder.to(context.accelerator.device), tokenizer, mixed)

        def encode() -> Arrays:
            passages, (training, validation) = tokenizer.item_passages(), data.sentences()
            rows = {text: row for row, text in enumerate(dict.fromkeys([*passages, *training, *validation]))}
            vectors = cached_vectors(list(rows), encoder, tokenizer, context, mixed)
            items = vectors[[rows[text] for text in passages]].float()
            said = vectors[[rows[text] for text in dict.fromkeys(training)][-_MOST_FOR_BASIS:]].float()
            if not inherited:
                encoder.set_projection(*_projection(items, said))
            return {
                "centre": encoder.centre.numpy(),
                "basis": encoder.basis.numpy(),
                "items": encoder.reduce(items, centre=items.mean(dim=0)).numpy(),
                "vectors": torch.cat([encoder.reduce(chunk) for chunk in vectors.split(8192)]).numpy(),
                "rows": np.array([rows[text] for text in (*training, *validation)]),
            }

        basis = hashlib.sha256(inherited).hexdigest()
        stored = context.cache.arrays("sentence-vectors", encode, key, data.key, basis, tokenizer.prompts)
        encoder.cpu().set_projection(torch.tensor(stored["centre"]), torch.tensor(stored["basis"]))
        self.items, self.turns = torch.tensor(stored["items"]), TurnVectors(stored["vectors"], stored["rows"])


def _projection(items: torch.Tensor, said: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The centre of the messages, and the directions in which they and the items vary most."""
    variances, directions = torch.linalg.eigh(items.T.cov(correction=0) + said.T.cov(correction=0))
    return said.mean(dim=0), (directions * variances.clamp(min=1e-5) ** -_WHITENING)[:, -_SIZE:].contiguous()
