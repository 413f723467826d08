"""Chooses and loads the pretrained sentence encoder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file

from datasets_scripts.corpus import Corpus, transcripts
from modeling_tscr import Lexicon
from modeling_tscr.catalogue_index import passages
from modeling_tscr.checkpoint_files import read_json
from modeling_tscr.modeling_sentences import MOST_PIECES, POOLINGS, SentenceEncoder
from modeling_tscr.parsing_words import WORD, phrase_of

from . import AUTO, OWN_DATA

logger = logging.getLogger(__name__)

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_TEXTS_TO_JUDGE, _WORDS_OF_TEXT = 1000, 12
# Everyday English words are about three quarters of an English chat, and a fifth or less of one in a kindred language.
_EVERYDAY_SHARE = 0.4
# The English encoder spells English with more letters than this in a piece, and other languages with fewer.
_LETTERS_IN_PIECE = 3.3


class Encoder(NamedTuple):
    """A frozen encoder, its tokenizer in serialised form, and its prompts."""

    model: SentenceEncoder | None = None
    pieces: str | None = None
    prompts: dict[str, str] | None = None


def choose_encoder(setting: str, corpus: Corpus, lexicon: Lexicon) -> tuple[str, Encoder]:
    """The name of the encoder that a recipe's setting stands for, which is empty for none, and that encoder."""
    if not setting or (setting == OWN_DATA and corpus.is_public):
        return "", Encoder()
    try:
        name = encoder_for(corpus, lexicon) if setting in (AUTO, OWN_DATA) else setting
        logger.info("Sentence encoder: %s", name)
        return name, load_encoder(name)
    except ValueError as error:
        if setting != OWN_DATA:
            raise
        logger.warning(
            "%.300s\nSo requests are matched by their words alone. Train again online to add meaning.", error
        )
        return "", Encoder()


def encoder_for(corpus: Corpus, lexicon: Lexicon) -> str:
    """The English encoder if the chats and the catalogue are in English, and else one five times its size."""
    said = islice(transcripts(corpus.chats), _TEXTS_TO_JUDGE)
    words = [word for texts in said for word in phrase_of(" ".join(texts)).split() if word.isalpha()]
    everyday = {*lexicon.everyday, *lexicon.pronouns}
    if sum(word in everyday for word in words) < _EVERYDAY_SHARE * len(words):
        return MULTILINGUAL
    with _loading(ENGLISH):
        pieces = AutoTokenizer.from_pretrained(ENGLISH, trust_remote_code=False).backend_tokenizer
    pieces.no_padding()
    pieces.no_truncation()
    count = len(corpus.catalogue)
    texts = passages(corpus.catalogue, range(count))[:: 1 + count // _TEXTS_TO_JUDGE]
    words = [word for text in texts for word in WORD.findall(text)[:_WORDS_OF_TEXT] if word.isalpha()]
    words = [word for word in words if len(word) > 3 or not word.isascii()]
    spelt = len(pieces.encode(" ".join(words), add_special_tokens=False))
    return ENGLISH if sum(len(word) for word in words if word.isascii()) >= _LETTERS_IN_PIECE * spelt else MULTILINGUAL


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot load the sentence encoder {name!r}, which must have safetensors: {error}") from None


def load_encoder(name: str) -> Encoder:
    with _loading(name):
        encoder = AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, use_kernels=False, dtype=torch.float32
        )
        backend = AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
    pieces = Tokenizer.from_str(backend.to_str())
    pieces.no_padding()
    pieces.enable_truncation(MOST_PIECES)
    pooling, prompts = _pooling_and_prompts(name)
    return Encoder(SentenceEncoder(encoder.eval().requires_grad_(False), pooling), pieces.to_str(), prompts)


def _pooling_and_prompts(name: str) -> tuple[str, dict[str, str]]:
    """Read the files that Sentence Transformers saves. A model without them gets mean pooling and no prompts."""

    def read(file: str) -> Any:
        path = cached_file(name, file, _raise_exceptions_for_missing_entries=False)
        return read_json(Path(path)) if path else {}

    folders = {module["type"].rpartition(".")[2]: module["path"] for module in read("modules.json")}
    pooling = read(f"{folders['Pooling']}/config.json") if "Pooling" in folders else {}
    # Older versions have a flag for each mode, such as pooling_mode_cls_token.
    flags = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    modes = pooling.get("pooling_mode") or flags or "mean"
    mode, *others = (each.partition("_")[0] for each in ([modes] if isinstance(modes, str) else modes))
    if others or mode not in POOLINGS or not pooling.get("include_prompt", True):
        raise ValueError(
            f"The sentence encoder {name!r} pools in a way that is not supported. Choose one that pools by one of "
            f"{', '.join(POOLINGS)}, over its prompt as well as the text."
        )
    if unused := folders.keys() - {"Transformer", "Pooling", "Normalize"}:
        logger.info("The sentence encoder's %s layer is not used.", min(unused))
    config = read("config_sentence_transformers.json")
    given = config.get("prompts") or {}
    default = given.get(config.get("default_prompt_name")) or ""
    document = next(filter(None, map(given.get, ("document", "passage", "corpus"))), default)
    return mode, {"query": given.get("query") or default, "document": document}
