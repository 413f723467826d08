"""Sentence vectors of a corpus's items and messages, in the reduced space that the model works in."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import PreTrainedModel

from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.item_facts import item_texts
from modeling_tscr.sentences import SentenceEncoder

from .sentence_cache import sentence_vectors
from .task import Setting

_SIZE = 128
_MOST_FOR_BASIS = 50_000
# Halfway to whitening: the strongest directions, which say least about taste, stop drowning the others.
_WHITENING = 0.25


class TextSpace:
    """Encodes every text once.

    Attributes:
        encoder: Does the same for a live chat.
        items: `(items, size)`.
    """

    def __init__(
        self,
        encoder: PreTrainedModel,
        tokenizer: TSCRPlusTokenizer,
        training: Sequence[str],
        validation: Sequence[str],
        setting: Setting,
        mixed: bool,
    ) -> None:
        accelerator = setting.accelerator
        passages = item_texts(tokenizer.catalogue, tokenizer.graph)
        self._rows = {text: row for row, text in enumerate(dict.fromkeys([*passages, *training, *validation]))}
        with accelerator.main_process_first():
            encoder.to(accelerator.device)
            vectors = sentence_vectors(list(self._rows), encoder, tokenizer, mixed, setting.cache / "sentences")

        items = vectors[[self._rows[text] for text in passages]].float()
        if setting.start and setting.start.model.sentences:
            # The networks that training starts from know only the checkpoint's directions.
            self.encoder: SentenceEncoder = setting.start.model.sentences.cpu()
        else:
            said = vectors[[self._rows[text] for text in dict.fromkeys(training)][-_MOST_FOR_BASIS:]].float()
            self.encoder = _fitted(encoder.cpu(), items, said)
        self.items = self.encoder.reduce(items, centre=items.mean(dim=0))
        self._vectors = torch.cat([self.encoder.reduce(chunk) for chunk in vectors.split(8192)]).numpy()

    def of_messages(self, sentences: Sequence[str]) -> np.ndarray:
        return self._vectors[[self._rows[text] for text in sentences]]


def _fitted(encoder: PreTrainedModel, items: torch.Tensor, said: torch.Tensor) -> SentenceEncoder:
    variances, directions = torch.linalg.eigh(items.T.cov(correction=0) + said.T.cov(correction=0))
    fitted = SentenceEncoder(encoder, min(_SIZE, len(variances)))
    fitted.centre = said.mean(dim=0)
    fitted.basis = (directions * variances.clamp(min=1e-5) ** -_WHITENING)[:, -_SIZE:].contiguous()
    return fitted
