"""Sequence augmentation by the knowledge graph (the paper's Algorithm 1)."""

from functools import cache

from datasets import Dataset

from .paths import PathFinder
from .sequences import INSERTED, SEQUENCE_FEATURES, Batch, map_to_sequences


def add_paths(sequences: Dataset, finder: PathFinder) -> Dataset:
    """The augmented form of each entity sequence in which some neighbouring pair has a path to fill in.

    An inserted entity is never a target, even if it is an item, and its `message` is `INSERTED`.
    """

    @cache
    def between(source: int, target: int) -> list[int]:
        return (finder.find(source, target) or [])[1:-1]

    def augment(batch: Batch) -> Batch:
        rows: Batch = {column: [] for column in SEQUENCE_FEATURES}
        for nodes, is_target, messages in zip(*(batch[column] for column in rows), strict=True):
            tokens = []
            for previous, *token in zip([nodes[0], *nodes], nodes, is_target, messages, strict=False):
                tokens += [[node, False, INSERTED] for node in between(previous, token[0])]
                tokens.append(token)
            if len(tokens) > len(nodes):
                for column, values in zip(rows, zip(*tokens, strict=True), strict=True):
                    rows[column].append(list(values))
        return rows

    return map_to_sequences(sequences, augment, "Finding paths")
