"""The Cloze task of the paper's section 3.2, drawn afresh each time a batch is read."""

from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from datasets import Dataset, concatenate_datasets

from modeling_tscr.tokenization_padding import IGNORED, left_padded

from .sequences import INSERTED, Batch


def cloze_samples(sequences: Dataset) -> Dataset:
    """Each sequence twice: once for random masks, and once, with `last_item` set, to have its last item masked."""
    return concatenate_datasets(
        [sequences.add_column("last_item", [last_item] * len(sequences)) for last_item in (False, True)]
    )


@dataclass
class ClozeMasker:
    """A transform for `cloze_samples(...).with_transform`, giving `input_ids`, `attention_mask` and `labels`.

    Each is a `(batch, length)` array, padded on the left. Every sample has at least one mask.

    Attributes:
        mask_proportion: The chance that a target is masked, in a sample with random masks.
        crop_proportion: The chance that a sample stops at a random target, as a chat in progress does.
        own_message: Whether a last-item sample sees what precedes the item in its own message.
        paths_beside_masks: Keep the inserted paths that lead to or from a masked item, as the paper does.
            They run through that item's neighbours, a cue that is never there in use.
    """

    mask_token_id: int
    pad_token_id: int
    mask_proportion: float = 0.5
    max_length: int = 100
    crop_proportion: float = 0.0
    own_message: bool = True
    paths_beside_masks: bool = False
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def __call__(self, batch: Batch) -> dict[str, np.ndarray]:
        # All the batch's tokens lie end to end, and `row` says which sample each belongs to.
        nodes, is_target, message = (
            np.fromiter(chain.from_iterable(batch[column]), dtype)
            for column, dtype in (("input_ids", np.int64), ("is_target", bool), ("message", np.int64))
        )
        last_item = np.array(batch["last_item"])
        size, index = len(last_item), np.arange(len(nodes))
        row = np.repeat(np.arange(size), list(map(len, batch["input_ids"])))

        targets = np.flatnonzero(is_target)
        count = np.bincount(row[targets], minlength=size)
        first = count.cumsum() - count
        cropped = self.rng.random(size) < self.crop_proportion
        count = np.where(cropped, self.rng.integers(count) + 1, count)
        final = targets[first + count - 1]
        kept = (index <= final[row]) | ~(cropped | last_item)[row]

        masked = kept & is_target & ~last_item[row] & (self.rng.random(len(nodes)) < self.mask_proportion)
        fallback = np.where(last_item, final, targets[first + self.rng.integers(count)])
        masked[fallback[np.bincount(row[masked], minlength=size) == 0]] = True
        if not self.own_message:
            kept &= masked | ~last_item[row] | (message != message[final][row])

        spoken = message != INSERTED
        before = np.maximum.accumulate(np.where(spoken, index, 0))
        after = np.minimum.accumulate(np.where(spoken, index, len(index) - 1)[::-1])[::-1]
        anchors = kept if self.paths_beside_masks else kept & ~masked
        kept &= spoken | (anchors[before] & anchors[after])

        kept &= self._window(kept, masked, row)
        lengths = np.bincount(row[kept], minlength=size)
        return {
            "input_ids": left_padded(np.where(masked, self.mask_token_id, nodes)[kept], lengths, self.pad_token_id),
            "attention_mask": left_padded(kept[kept], lengths, 0),
            "labels": left_padded(np.where(masked, nodes, IGNORED)[kept], lengths, IGNORED),
        }

    def _window(self, kept: np.ndarray, masked: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Each sample's newest `max_length` kept tokens; or, if no mask is among those, as many up to its last mask."""
        rank = kept.cumsum()
        end, last_mask = np.zeros((2, row[-1] + 1), dtype=np.int64)
        np.maximum.at(end, row, rank)
        np.maximum.at(last_mask, row[masked], rank[masked])
        end = np.where(last_mask > end - self.max_length, end, last_mask)[row]
        return (rank > end - self.max_length) & (rank <= end)
