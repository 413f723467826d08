"""Corpus readers, which all give one `Corpus`, and the processors that make training sequences from it."""

from .augmentation import add_paths
from .corpus import Corpus
from .loading import load_corpus
from .masking import ClozeMasker, cloze_samples
from .own_data import corpus_of
from .paths import PathFinder
from .sequences import entity_sequences
from .vocabulary import fit_tokenizer

__all__ = [
    "ClozeMasker",
    "Corpus",
    "PathFinder",
    "add_paths",
    "cloze_samples",
    "corpus_of",
    "entity_sequences",
    "fit_tokenizer",
    "load_corpus",
]
