"""Builds the matcher, and chooses on validation which words the networks can be trusted with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.modeling_matcher import Matcher, joined, meanings_of
from modeling_tscr.modeling_sentences import SentenceEncoder
from modeling_tscr.parsing_request import Request
from modeling_tscr.tokenization_padding import pad_rows
from modeling_tscr.tokenization_request import PIECE_COLUMNS, request_share
from tscr.evaluation.metrics import per_target, rank_of
from tscr.evaluation.protocols import Case
from tscr.evaluation.ranks import dialogues_of
from tscr.evaluation.uncertainty import p_values
from tscr.models.samples import tensors
from tscr.training.context import RunContext
from tscr.training.stages import merit

from .sentence_cache import cached_vectors

# The shares of the chats that may be asked to have a word, strictest first. No word passes the first.
_LEAST_SHARES = (2.0, 0.3, 0.1, 0.02)
# A stricter share is given up when a loss as large as its own would come about by chance less often than this.
_LEVEL = 0.3
_CASES_AT_ONCE = 256


def build_matcher(
    context: RunContext, tokenizer: TSCRPlusTokenizer, encoder: SentenceEncoder | None, mixed: bool
) -> Matcher:
    """Also gives `tokenizer` its terms."""
    tokenizer.index_terms()
    vectors = torch.zeros(len(tokenizer.catalogue), 0)
    if encoder:
        vectors = cached_vectors(Matcher.passages(tokenizer), encoder, tokenizer, context, mixed).float()
    matcher = Matcher(vectors.shape[1])
    matcher.describe(tokenizer, 0, vectors)
    return matcher


class _Batch(NamedTuple):
    requests: list[Request]
    ids: Tensor
    roles: Tensor
    meanings: Tensor | None


class RequestValidation:
    """The validation cases, as the matcher gets them. `spoken` has the share of the training chats with each word."""

    def __init__(
        self,
        cases: Sequence[Case],
        tokenizer: TSCRPlusTokenizer,
        matcher: Matcher,
        encoder: SentenceEncoder | None,
        spoken: Mapping[str, float],
    ) -> None:
        self._cases, self._matcher, self._has_histories = cases, matcher, bool(tokenizer.history_length)
        words = {word: share for word, share in spoken.items() if " " not in word}
        self._choices = [frozenset(word for word, share in words.items() if share >= x) for x in _LEAST_SHARES]
        self._batches = []
        for some in batched(cases, _CASES_AT_ONCE, strict=False):
            states = tokenizer.states([case.context for case in some])
            columns = tensors(pad_rows([tokenizer.request_columns(state) for state in states], tokenizer.pad_token_id))
            meanings = meanings_of(encoder, [columns.get(name) for name in PIECE_COLUMNS])
            requests = [state.request for state in states]
            self._batches.append(_Batch(requests, columns["request_ids"], columns["request_roles"], meanings))

    def familiar_words(self, learnt: Iterable[np.ndarray]) -> frozenset[str]:
        """The fewest words with which the model does about as well on validation as with any number."""
        rows = zip(self._cases, self._joined(learnt, self._choices), strict=True)
        ranks = np.concatenate([[rank_of(row, case.targets) for row in scores] for case, scores in rows], axis=1)
        merits = merit(per_target(ranks))
        losses = merits[merits.sum(axis=1).argmax()] - merits
        chances = p_values(losses, dialogues_of(self._cases))
        return next(
            words
            for words, chance in zip(self._choices, chances, strict=True)
            if chance > _LEVEL or words is self._choices[-1]
        )

    def scores(self, learnt: Iterable[np.ndarray], familiar: frozenset[str]) -> Iterator[np.ndarray]:
        """Each case's scores, as the finished model joins them."""
        return (scores[0] for scores in self._joined(learnt, [familiar]))

    @torch.no_grad()
    def _joined(self, learnt: Iterable[np.ndarray], choices: Sequence[frozenset[str]]) -> Iterator[np.ndarray]:
        for batch, rows in zip(self._batches, batched(learnt, _CASES_AT_ONCE, strict=False), strict=True):
            shares = torch.tensor([[[request_share(x, words)] for x in batch.requests] for words in choices])
            scores, used = torch.from_numpy(np.stack(rows)).repeat(len(choices), 1, 1), shares.any(dim=0)[:, 0]
            if used.any():
                matched = self._matcher(
                    batch.ids[used], batch.roles[used], None if batch.meanings is None else batch.meanings[used]
                )
                for own, share in zip(scores, shares, strict=True):
                    own[used] = joined(own[used], matched, share[used], self._has_histories)
            yield from scores.transpose(0, 1).numpy()
