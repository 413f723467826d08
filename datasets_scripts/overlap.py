"""Finds copied dialogues, so that none is both held out and trained on, and none counts as several."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from datasets import Dataset, DatasetDict

from .corpus import Corpus, transcripts

logger = logging.getLogger(__name__)

# Shorter dialogues can agree word for word by chance, and removing those would bias the counts.
_LEAST_MESSAGES = 4


class Overlap(NamedTuple):
    """A dialogue, by its split, row and id, that a later split has too. `copy` says that chance cannot be why."""

    split: str
    row: int
    id: str
    later_split: str
    later_id: str
    copy: bool


def overlaps(corpus: Corpus) -> Iterator[Overlap]:
    later: dict[tuple[tuple[str, ...], str], tuple[str, str]] = {}
    for name in (name for name in ("test", "validation", "train") if name in corpus.dialogues):
        split = corpus.dialogues[name]
        said = zip(transcripts(split), map(repr, transcripts(split, "items")), strict=True)
        rows = list(zip(split["id"][:], said, strict=True))
        for row, (id_, key) in enumerate(rows):
            if key in later and any(key[0]):
                yield Overlap(name, row, id_, *later[key], len(key[0]) >= _LEAST_MESSAGES or id_ == later[key][1])
        later = {key: (name, id_) for id_, key in rows} | later


def without_copies(corpus: Corpus) -> Corpus:
    """The corpus with each copied dialogue in its latest split alone and, in a user's own data, there only once."""
    splits, copies = dict(corpus.dialogues), [overlap for overlap in overlaps(corpus) if overlap.copy]
    for name, split in corpus.dialogues.items():
        if rows := {overlap.row for overlap in copies if overlap.split == name}:
            if len(rows) == len(split):
                raise ValueError(
                    f"{corpus.name}: two splits hold the same dialogues. Give each its own, or delete one."
                )
            logger.info("%d %s dialogues are left out, since a later split has them word for word.", len(rows), name)
            splits[name] = split.select([row for row in range(len(split)) if row not in rows], keep_in_memory=True)
        if not corpus.is_public and name != "test":
            splits[name] = _without_repeats(splits[name], name)
    is_same = all(splits[name] is split for name, split in corpus.dialogues.items())
    return corpus if is_same else replace(corpus, dialogues=DatasetDict(splits))


def _without_repeats(split: Dataset, name: str) -> Dataset:
    """A chat that an export holds three times would pass the privacy rule on its own."""
    same_text: dict[tuple[str, ...], list[int]] = {}
    for row, text in enumerate(transcripts(split)):
        if len(text) >= _LEAST_MESSAGES and any(text):
            same_text.setdefault(text, []).append(row)
    suspects = [row for rows in same_text.values() if len(rows) > 1 for row in rows]
    # The texts leave out the roles and the `items` lists.
    newest = {repr(messages): row for row, messages in zip(suspects, split[suspects]["messages"], strict=True)}
    if not (repeats := set(suspects) - set(newest.values())):
        return split
    logger.info("%d %s dialogues are left out, since they repeat another word for word.", len(repeats), name)
    return split.select([row for row in range(len(split)) if row not in repeats], keep_in_memory=True)
