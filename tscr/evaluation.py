"""Scores a model on a split, beside the baselines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from datasets_scripts import Corpus
from datasets_scripts.corpus import split_hash
from modeling_tscr import RecommendationPipeline

from .baselines import MentionCounts, copy_last, count_mentions
from .metrics import rank_of, summarise
from .protocols import Case, build_cases

RARE_MENTIONS = 3


def evaluate_split(
    recommend: RecommendationPipeline, corpus: Corpus, split: str, protocols: Sequence[str]
) -> list[dict[str, Any]]:
    """A result for each protocol that has targets: the model's metrics, with the baselines' under `baselines`."""
    if split not in corpus.dialogues:
        raise ValueError(f"{corpus.name} has no {split} split. Add {split}.jsonl to its folder.")
    dialogues, tokenizer = corpus.dialogues[split], recommend.tokenizer
    if split_hash(dialogues) in (recommend.model.config.trained_on or ()):
        raise ValueError(
            f"This checkpoint was trained on the {split} split, so a score there would mean nothing. "
            "Its run.json has the validation figures from before the refit."
        )
    if unknown := {item.id for item in corpus.catalogue}.difference(tokenizer.item_ids):
        raise ValueError(
            f"{len(unknown):,} items of {corpus.name}, such as {min(unknown)!r}, are not in this checkpoint's "
            "catalogue. Pass the --dataset or --data_dir that it was trained on."
        )
    counts = count_mentions((corpus.dialogues[name] for name in ("train", "validation") if name != split), tokenizer)
    return [
        result(corpus, split, protocol, cases, model_scores(recommend, cases), counts)
        for protocol in protocols
        if (cases := build_cases(dialogues, tokenizer, protocol))
    ]


def result(
    corpus: Corpus,
    split: str,
    protocol: str,
    cases: Sequence[Case],
    scores: Iterable[np.ndarray],
    counts: MentionCounts,
) -> dict[str, Any]:
    """The metrics of `scores`; under `rare`, those on targets with few training mentions; and the baselines'."""
    ranks = _ranks(cases, scores)
    rare = ranks[counts.total[[target for case in cases for target in case.targets]] <= RARE_MENTIONS]
    return {
        "dataset": corpus.name,
        "split": split,
        "protocol": protocol,
        **summarise(ranks),
        "rare": summarise(rare) if len(rare) else None,
        "baselines": {
            "popularity": score_cases(cases, (counts.offered for _ in cases)),
            "copy-last": score_cases(cases, (copy_last(case, len(counts.total)) for case in cases)),
        },
        "note": corpus.note,
    }


def model_scores(recommend: RecommendationPipeline, cases: Sequence[Case]) -> Iterator[np.ndarray]:
    """Each case's `(items,)` logits, by the same route as a live request."""
    for scored in recommend.score([case.context for case in cases], batch_size=256):
        yield from scored["logits"].numpy()


def score_cases(cases: Sequence[Case], scores: Iterable[np.ndarray]) -> dict[str, float]:
    return summarise(_ranks(cases, scores))


def _ranks(cases: Sequence[Case], scores: Iterable[np.ndarray]) -> np.ndarray:
    pairs = zip(cases, scores, strict=True)
    return np.array([rank for case, row in pairs for rank in rank_of(row, case.targets, case.excluded)])
