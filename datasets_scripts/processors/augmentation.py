"""Sequence augmentation by the knowledge graph (the paper's Algorithm 1)."""

from functools import cache

from datasets import Dataset

from .paths import PathFinder
from .sequences import INSERTED, Batch, add_sequence, map_to_sequences, sequence_features


def add_paths(sequences: Dataset, finder: PathFinder) -> Dataset:
    """The augmented form of each entity sequence in which some neighbouring pair has a path to fill in.

    An inserted entity is never a target, even if it is an item, and its `message` is `INSERTED`.
    """

    @cache
    def between(source: int, target: int) -> list[int]:
        return (finder.find(source, target) or [])[1:-1]

    features = sequence_features(with_customer="customer" in sequences.column_names)

    def augment(batch: Batch) -> Batch:
        rows: Batch = {column: [] for column in features}
        for nodes, is_target, messages, *customer in zip(*(batch[column] for column in rows), strict=True):
            tokens = []
            for previous, *token in zip([nodes[0], *nodes], nodes, is_target, messages, strict=False):
                tokens += [[node, False, INSERTED] for node in between(previous, token[0])]
                tokens.append(token)
            if len(tokens) > len(nodes):
                add_sequence(rows, tokens, *customer)
        return rows

    return map_to_sequences(sequences, augment, features, "Finding paths")
