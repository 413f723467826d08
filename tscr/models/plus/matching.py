"""Builds the matcher, and chooses on validation how far the networks can be trusted without it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.catalogue_revision import Revision
from modeling_tscr.modeling_matcher import Matcher, joined, meanings_of
from modeling_tscr.modeling_sentences import SentenceEncoder
from modeling_tscr.parsing_request import Request
from modeling_tscr.tokenization_padding import pad_rows
from modeling_tscr.tokenization_request import PIECE_COLUMNS, Reliance, request_share
from tscr.evaluation.metrics import per_target, rank_of
from tscr.evaluation.protocols import Case
from tscr.evaluation.ranks import dialogues_of
from tscr.evaluation.uncertainty import p_values
from tscr.models.samples import tensors
from tscr.training.context import RunContext
from tscr.training.stages import merit

from .sentence_cache import cached_vectors

# A word is familiar to the networks if this share of the training chats have it.
_FAMILIAR_SHARE = 0.02
# Chats with so many different words have shown the networks all that they will learn of how people ask.
_WORDS_OF_EXPERIENCE = 3000
# From the most use of the matcher to the least.
_CHOICES = (Reliance(), Reliance(60, 0.3), Reliance(30, 0.3), Reliance(0, 0.3), Reliance(0, 3.0))
# A choice is given up when a loss as large as its own would come about by chance less often than this.
_LEVEL = 0.5
# A mixture stands only if chance would give its gain over the networks less often than this.
_MIXTURE_LEVEL = 0.2
_CASES_AT_ONCE = 256
_COLUMNS = ("request_ids", "request_roles", "request_leads")


def build_matcher(
    context: RunContext, tokenizer: TSCRPlusTokenizer, encoder: SentenceEncoder | None, mixed: bool
) -> Matcher:
    """Also gives `tokenizer` its terms."""
    vectors = torch.zeros(len(tokenizer.catalogue), 0)
    if encoder:
        texts = list(Matcher.passages(tokenizer, Revision.whole(tokenizer.catalogue)).values())
        vectors = cached_vectors(texts, encoder, tokenizer, context, mixed).float()
    return Matcher.from_catalogue(tokenizer, vectors)


def familiar_words(spoken: Mapping[str, float]) -> frozenset[str]:
    """`spoken` has the share of the training chats with each word or pair of words."""
    return frozenset(word for word, share in spoken.items() if share >= _FAMILIAR_SHARE and " " not in word)


def experience_of(spoken: Mapping[str, float]) -> float:
    """From 0 to 1, how much of the language some chats show.

    Validation cannot tell that, since chats that are few or follow a template resemble each other and no new request.
    """
    return min(1.0, sum(word.isalpha() for word in spoken) / _WORDS_OF_EXPERIENCE)


class _Batch(NamedTuple):
    requests: list[Request]
    inputs: list[Tensor | None]


class RequestValidation:
    """The validation cases, as the matcher gets them."""

    def __init__(
        self, cases: Sequence[Case], tokenizer: TSCRPlusTokenizer, matcher: Matcher, encoder: SentenceEncoder | None
    ) -> None:
        self._cases, self._matcher, self._tokenizer = cases, matcher, tokenizer
        self._batches = []
        for some in batched(cases, _CASES_AT_ONCE, strict=False):
            states = tokenizer.states([case.context for case in some])
            columns = tensors(pad_rows([tokenizer.request_columns(state) for state in states], tokenizer.pad_token_id))
            meanings = meanings_of(encoder, [columns.get(name) for name in PIECE_COLUMNS])
            requests = [state.request for state in states]
            self._batches.append(_Batch(requests, [*map(columns.get, _COLUMNS), meanings]))

    def reliance(self, learnt: Iterable[np.ndarray], experience: float) -> Reliance:
        """The most use of the matcher with which validation is about as good as with any.

        So the `learnt` scores take over from the catalogue only as far as they have been seen to help. Once they
        do, a mixture of the two must in turn be seen to help, since a few dialogues often favour one by chance.
        """
        choices = [choice._replace(trust=choice.trust * experience) for choice in _CHOICES]
        rows = zip(self._cases, self._joined(learnt, choices), strict=True)
        ranks = np.concatenate([[rank_of(row, case.targets) for row in scores] for case, scores in rows], axis=1)
        merits = merit(per_target(ranks))
        dialogues = dialogues_of(self._cases)
        chances = p_values(merits[merits.sum(axis=1).argmax()] - merits, dialogues)
        chosen = next(place for place, chance in enumerate(chances) if chance > _LEVEL)
        unmixed = next(place for place, choice in enumerate(choices) if not choice.least_share)
        if 0 < chosen < unmixed:
            gains = merits[[chosen]] - merits[unmixed]
            if gains.sum() <= 0 or p_values(gains, dialogues)[0] > _MIXTURE_LEVEL:
                chosen = unmixed
        return choices[chosen]

    def scores(self, learnt: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Each case's scores, as the finished model joins them."""
        return (scores[0] for scores in self._joined(learnt, [self._tokenizer.reliance]))

    @torch.no_grad()
    def _joined(self, learnt: Iterable[np.ndarray], choices: Sequence[Reliance]) -> Iterator[np.ndarray]:
        familiar, has_histories = self._tokenizer.familiar, bool(self._tokenizer.history_length)
        for batch, rows in zip(self._batches, batched(learnt, _CASES_AT_ONCE, strict=False), strict=True):
            shares = torch.tensor(
                [[[request_share(x, familiar, choice)] for x in batch.requests] for choice in choices]
            )
            scores, used = torch.from_numpy(np.stack(rows)).repeat(len(choices), 1, 1), shares.any(dim=0)[:, 0]
            if used.any():
                matched = self._matcher(*(None if each is None else each[used] for each in batch.inputs))
                for own, share in zip(scores, shares, strict=True):
                    own[used] = joined(own[used], matched, share[used], has_histories)
            yield from scores.transpose(0, 1).numpy()
