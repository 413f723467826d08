"""Scores a model on a split, beside the baselines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from datasets_scripts import Corpus
from datasets_scripts.corpus import split_hash
from datasets_scripts.overlap import without_copies
from modeling_tscr import RecommendationPipeline

from .baselines import Baselines
from .metrics import per_target, rank_of, summarise
from .protocols import Case, build_cases
from .uncertainty import intervals, p_values

RARE_MENTIONS = 3
TESTED = ("recall@1", "recall@10", "recall@50", "mrr")


def evaluate_split(
    recommend: RecommendationPipeline,
    corpus: Corpus,
    split: str,
    protocols: Sequence[str],
    other: RecommendationPipeline | None = None,
) -> list[dict[str, Any]]:
    """A `result` for each protocol that has targets. Another model joins the baselines as `other`."""
    if split not in corpus.dialogues:
        raise ValueError(f"{corpus.name} has no {split} split. Add {split}.jsonl to its folder.")
    for each in filter(None, (recommend, other)):
        _check_fit(each, corpus, split)
    earlier = without_copies(corpus).dialogues
    baselines = Baselines((earlier[name] for name in ("train", "validation") if name != split), recommend.tokenizer)
    if other:
        if set(other.tokenizer.item_ids) != set(recommend.tokenizer.item_ids):
            raise ValueError("The two checkpoints rank different catalogues, so they cannot be compared.")
        columns = other.tokenizer.item_nodes(recommend.tokenizer.item_ids)
        baselines.by_name["other"] = lambda cases: (row[columns] for row in model_scores(other, cases))
    return score_protocols(recommend, corpus, split, protocols, baselines)


def _check_fit(recommend: RecommendationPipeline, corpus: Corpus, split: str) -> None:
    name = recommend.model.config.name_or_path or "This checkpoint"
    if split_hash(corpus.dialogues[split]) in (recommend.model.config.trained_on or ()):
        raise ValueError(
            f"{name} was trained on the {split} split, so a score there would mean nothing. "
            "Its run.json has the validation figures from before the refit."
        )
    if unknown := {item.id for item in corpus.catalogue}.difference(recommend.tokenizer.item_ids):
        raise ValueError(
            f"{name} lacks {len(unknown):,} items of {corpus.name}, such as {min(unknown)!r}. "
            "Pass the --dataset or --data_dir that it was trained on."
        )


def score_protocols(
    recommend: RecommendationPipeline, corpus: Corpus, split: str, protocols: Sequence[str], baselines: Baselines
) -> list[dict[str, Any]]:
    return [
        result(corpus, split, protocol, cases, model_scores(recommend, cases), baselines)
        for protocol in protocols
        if (cases := build_cases(corpus.dialogues[split], recommend.tokenizer, protocol))
    ]


def result(
    corpus: Corpus, split: str, protocol: str, cases: Sequence[Case], scores: Iterable[np.ndarray], baselines: Baselines
) -> dict[str, Any]:
    """The metrics of `scores`, with `intervals`; under `rare`, those on targets with few training mentions.

    Each of `baselines` has the same metrics, and in `p` the chance of so large a gap to the model if neither is better.
    """
    ranks = ranks_of(cases, scores)
    rare = ranks[baselines.total[[target for case in cases for target in case.targets]] <= RARE_MENTIONS]
    dialogues = dialogues_of(cases)

    def tested(ranks: np.ndarray) -> np.ndarray:
        values = per_target(ranks)
        return np.stack([values[metric] for metric in TESTED])

    def described(ranks: np.ndarray) -> dict[str, Any]:
        return summarise(ranks) | {"intervals": dict(zip(TESTED, intervals(tested(ranks), dialogues), strict=True))}

    def compared(theirs: np.ndarray) -> dict[str, Any]:
        chances = p_values(tested(ranks) - tested(theirs), dialogues)
        return described(theirs) | {"p": dict(zip(TESTED, chances, strict=True))}

    return {
        "dataset": corpus.name,
        "split": split,
        "protocol": protocol,
        "dialogues": len(set(dialogues.tolist())),
        **described(ranks),
        "rare": summarise(rare) if len(rare) else None,
        "baselines": {name: compared(ranks_of(cases, score(cases))) for name, score in baselines.by_name.items()},
        "note": corpus.note,
    }


def model_scores(recommend: RecommendationPipeline, cases: Sequence[Case]) -> Iterator[np.ndarray]:
    """Each case's `(items,)` logits, by the same route as a live request."""
    for scored in recommend.score([case.context for case in cases], batch_size=256):
        yield from scored["logits"].numpy()


def dialogues_of(cases: Sequence[Case]) -> np.ndarray:
    """`(targets,)`, like `ranks_of`."""
    return np.array([case.dialogue for case in cases for _ in case.targets])


def ranks_of(cases: Sequence[Case], scores: Iterable[np.ndarray]) -> np.ndarray:
    pairs = zip(cases, scores, strict=True)
    return np.array([rank for case, row in pairs for rank in rank_of(row, case.targets, case.excluded)])
