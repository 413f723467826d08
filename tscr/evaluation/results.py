"""Scores a model, or another system's lists, on a split, beside the baselines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from datasets_scripts import Corpus
from datasets_scripts.corpus import is_among
from datasets_scripts.overlap import without_copies
from modeling_tscr import RecommendationPipeline, TSCRTokenizer

from .baselines import Baselines
from .metrics import per_target, summarise
from .protocols import Case, build_cases
from .ranks import Ranked, Scorer, dialogues_of, rank_protocols
from .uncertainty import intervals, p_values

TESTED = ("recall@1", "recall@10", "recall@50", "mrr")
_RARE_MENTIONS = 3
# The fewest training mentions in each popularity band.
_BANDS = (0, 1, _RARE_MENTIONS + 1, 21, 101)


def split_cases(corpus: Corpus, split: str, protocol: str, tokenizer: TSCRTokenizer) -> list[Case]:
    if split not in corpus.dialogues:
        raise ValueError(f"{corpus.name} has no {split} split. Add {split}.jsonl to its folder, or pass --requests.")
    if not (cases := build_cases(corpus.dialogues[split], tokenizer, protocol)):
        raise ValueError(f"The {split} split of {corpus.name} has no targets under the {protocol} protocol.")
    return cases


def evaluate_systems(
    systems: Mapping[str, Scorer],
    corpus: Corpus,
    split: str,
    protocol: str,
    cases: list[Case],
    tokenizer: TSCRTokenizer,
) -> dict[str, Any]:
    """The result of the first system. The others join the baselines."""
    earlier = without_copies(corpus).dialogues
    baselines = Baselines((earlier[name] for name in ("train", "validation") if name != split), tokenizer)
    (_, first), *others = systems.items()
    baselines.by_name |= others
    return results(corpus, split, {protocol: cases}, rank_protocols({protocol: cases}, first), baselines)[0]


def check_fit(recommend: RecommendationPipeline, corpus: Corpus, split: str) -> None:
    """Refuse a checkpoint that has seen the split, or that is about other items."""
    name = recommend.model.config.name_or_path or "This checkpoint"
    if split in corpus.dialogues and is_among(corpus.dialogues[split], recommend.model.config.trained_on):
        raise ValueError(
            f"{name} was trained on the {split} split, so a score there would mean nothing. "
            "Its run.json has the validation figures from before the refit."
        )
    if unknown := {item.id for item in corpus.catalogue}.difference(recommend.tokenizer.item_ids):
        raise ValueError(
            f"{name} lacks {len(unknown):,} items of {corpus.name}, such as {min(unknown)!r}. "
            "Pass the --dataset or --data_dir that it was trained on."
        )


def model_scorer(recommend: RecommendationPipeline, order: TSCRTokenizer | None = None) -> Scorer:
    """Each case's logits, by the same route as a live request; perhaps in the `order` of another tokenizer's items."""
    columns: Any = slice(None)
    if order and order is not recommend.tokenizer:
        if set(order.item_ids) != set(recommend.tokenizer.item_ids):
            raise ValueError("The two checkpoints rank different catalogues, so they cannot be compared.")
        columns = recommend.tokenizer.catalogue.nodes_of(order.item_ids)

    def scores(cases: Sequence[Case]) -> Iterator[np.ndarray]:
        for scored in recommend.score(
            [case.context for case in cases], batch_size=256, exclude_mentioned=False, constraints=False
        ):
            yield from scored.logits.numpy()[:, columns]

    return scores


def results(
    corpus: Corpus, split: str, cases: Mapping[str, Sequence[Case]], ranked: Mapping[str, Ranked], baselines: Baselines
) -> list[dict[str, Any]]:
    """For each protocol, a system's metrics with `intervals`, and the same for each of `baselines` with its `p`."""
    others = {name: rank_protocols(cases, scorer) for name, scorer in baselines.by_name.items()}
    found = []
    for protocol, some in cases.items():
        dialogues, ranks = dialogues_of(some), ranked[protocol].ranks
        mentions = baselines.total[[target for case in some for target in case.targets]]
        rare = ranks[mentions <= _RARE_MENTIONS]
        found.append(
            {
                "dataset": corpus.name,
                "split": split,
                "protocol": protocol,
                "dialogues": len(set(dialogues.tolist())),
                **described(ranked[protocol], dialogues),
                "rare": summarise(rare) if len(rare) else None,
                "popularity_bands": by_popularity(ranks, mentions),
                "baselines": {
                    name: described(theirs[protocol], dialogues)
                    | {"p": compared(ranks, theirs[protocol].ranks, dialogues)}
                    for name, theirs in others.items()
                },
                "note": corpus.note,
            }
        )
    return found


def described(ranked: Ranked, dialogues: np.ndarray) -> dict[str, Any]:
    """The metrics, the coverage, and the 95% `intervals` of the tested metrics."""
    bounds = dict(zip(TESTED, intervals(_tested(ranked.ranks), dialogues), strict=True))
    return summarise(ranked.ranks) | ranked.coverage | {"intervals": bounds}


def compared(ours: np.ndarray, theirs: np.ndarray, dialogues: np.ndarray) -> dict[str, float]:
    """For each tested metric, the chance of so large a gap between two systems' ranks if neither is better."""
    return dict(zip(TESTED, p_values(_tested(ours) - _tested(theirs), dialogues), strict=True))


def by_popularity(ranks: np.ndarray, mentions: np.ndarray) -> dict[str, dict[str, float]]:
    """The metrics of the targets in each band of `(targets,)` training mentions that has any."""
    bands = {}
    for least, above in pairwise((*_BANDS, np.inf)):
        name = f"{least}+" if above == np.inf else str(least) if above == least + 1 else f"{least}-{above - 1}"
        if (inside := (least <= mentions) & (mentions < above)).any():
            bands[name] = summarise(ranks[..., inside])
    return bands


def _tested(ranks: np.ndarray) -> np.ndarray:
    """`(metrics, targets)`, from `(targets,)` ranks or as the mean over `(seeds, targets)`."""
    values = per_target(np.atleast_2d(ranks))
    return np.stack([values[metric].mean(axis=0) for metric in TESTED])
