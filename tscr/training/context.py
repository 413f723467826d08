"""What every run starts with: a corpus with its items found, and a tokenizer fitted on it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from accelerate import Accelerator
from datasets import DatasetDict

from datasets_scripts import Corpus
from datasets_scripts.corpus import count_targets, no_targets
from datasets_scripts.lexicon.fitting import fit_lexicon
from datasets_scripts.processors.sequences import find_labels, lacks_labels, with_labels
from datasets_scripts.readers.loading import cache_folder
from modeling_tscr import Lexicon, RecommendationPipeline, TSCRTokenizer
from tscr.evaluation.protocols import Case, build_cases

from .cache import Cache, digest
from .warm_start import WarmStart, start_from


@dataclass(frozen=True)
class RunContext:
    """What a run starts with. Every message of `corpus` has labels, and `tokenizer` is fitted on its training split."""

    corpus: Corpus
    tokenizer: TSCRTokenizer
    accelerator: Accelerator
    seed: int
    cache: Cache
    start: WarmStart | None

    @cached_property
    def cases(self) -> list[Case]:
        """The validation split under the `standard` protocol."""
        return build_cases(self.corpus.dialogues["validation"], self.tokenizer, "standard")


def prepare(
    corpus: Corpus,
    accelerator: Accelerator,
    seed: int,
    cache_dir: str | Path | None,
    init_from: RecommendationPipeline | None = None,
) -> RunContext:
    """Fit the tokenizer and find the targets, or refuse a corpus with none. Pass it through `without_copies` first."""
    start: WarmStart | None = None
    if init_from:
        corpus, start = start_from(init_from, corpus)
    corpus, tokenizer, cache = linked(corpus, cache_dir, start.tokenizer.lexicon if start else None)
    for split in ("train", "validation") if corpus.dialogues else ():
        if not count_targets(corpus.dialogues[split], first_message=split == "train"):
            raise no_targets(corpus, split)
    return RunContext(corpus, tokenizer, accelerator, seed, cache, start)


def linked(
    corpus: Corpus, cache_dir: str | Path | None, start: Lexicon | None = None
) -> tuple[Corpus, TSCRTokenizer, Cache]:
    """The corpus with labels on every message, its tokenizer, and the cache for whatever else comes from the two."""
    cache = Cache(cache_folder(cache_dir) / "prepared", digest([corpus.fingerprints, start and asdict(start)]))
    lexicon = Lexicon(**cache.value("linker", lambda: asdict(fit_lexicon(corpus, start))))
    tokenizer = TSCRTokenizer(corpus.catalogue, lexicon)
    unlabelled = {name: split for name, split in corpus.dialogues.items() if lacks_labels(split)}
    if unlabelled:
        found = cache.value(
            "targets", lambda: {name: find_labels(each, tokenizer) for name, each in unlabelled.items()}
        )
        labelled = {name: with_labels(split, found[name]) for name, split in unlabelled.items()}
        corpus = replace(corpus, dialogues=DatasetDict({**corpus.dialogues, **labelled}))
    return corpus, tokenizer, cache
