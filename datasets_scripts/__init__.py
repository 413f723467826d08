"""Corpus readers, which all give one `Corpus`, and the processors that make training sequences from it."""

from .corpus import Corpus
from .lexicon.fitting import fit_tokenizer
from .processors.augmentation import add_paths
from .processors.collator import DialogueCollator
from .processors.masking import ClozeMasker, cloze_samples
from .processors.paths import PathFinder
from .processors.sequences import entity_sequences
from .readers.loading import load_corpus
from .readers.own_data import corpus_of

__all__ = [
    "ClozeMasker",
    "Corpus",
    "DialogueCollator",
    "PathFinder",
    "add_paths",
    "cloze_samples",
    "corpus_of",
    "entity_sequences",
    "fit_tokenizer",
    "load_corpus",
]
