"""Turns the model's scores for a batch of chats into ranked, explained results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from .parsing_state import ChatState
from .pipeline_edition import Edition
from .pipeline_limits import Choice
from .pipeline_top_items import in_tiers, keep_best_variants, top_items

Recommendation = dict[str, Any]


class Scored(NamedTuple):
    """A batch of chats that the model has scored. `logits` and `allowed` are `(batch, items)`."""

    logits: Tensor
    allowed: np.ndarray
    states: list[ChatState]
    choices: list[Choice]
    edition: Edition
    by_product: bool


def best_items(scored: Scored, count: int) -> list[dict[int, float]]:
    """For each chat, its best allowed items in order, each with its probability among the whole catalogue."""
    logits, allowed, _, choices, edition, by_product = scored
    normaliser = logits.logsumexp(dim=1, keepdim=True).numpy()
    np.copyto(logits.numpy(), -np.inf, where=~allowed)
    keys = in_tiers(logits, [choice.tiers for choice in choices])
    if by_product:
        keep_best_variants(keys.numpy(), *edition.variants)
    best, order = top_items(keys, min(count, logits.shape[1]))
    left = np.isfinite(best).sum(axis=1).tolist()
    scores = np.exp(np.take_along_axis(logits.numpy(), order, axis=1) - normaliser).tolist()
    rows = zip(order.tolist(), scores, left, strict=True)
    return [dict(zip(nodes[:size], values, strict=False)) for nodes, values, size in rows]


def results(scores: Mapping[int, float], scored: Scored, row: int, explain: bool) -> list[Recommendation]:
    """Some items of one of the chats, as the caller gets them."""
    items = map(scored.edition.tokenizer.catalogue.items.__getitem__, scores)
    found = [
        {"id": item.id, "title": item.title, "score": score, "fields": _copied(item.fields) if item.fields else {}}
        for item, score in zip(items, scores.values(), strict=True)
    ]
    reasons = scored.edition.explainer.explain(list(scores), scored.states[row], scored.choices[row]) if explain else ()
    for result, reason in zip(found, reasons, strict=False):
        result |= reason
    return found


def _copied(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.copy() if isinstance(value, list) else value for name, value in fields.items()}
