"""Chooses and loads the pretrained sentence encoder."""

import logging
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file

from datasets_scripts.corpus import Corpus, transcripts
from modeling_tscr import Lexicon
from modeling_tscr.checkpoint_files import read_json
from modeling_tscr.modeling_sentences import MOST_PIECES, POOLINGS, SentenceEncoder
from modeling_tscr.parsing_words import phrase_of

logger = logging.getLogger(__name__)

AUTO = "auto"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_DIALOGUES_TO_JUDGE = 1000
# Everyday English words are about three quarters of an English chat, and a fifth or less of one in a kindred language.
_ENGLISH_SHARE = 0.4


def encoder_for(corpus: Corpus, lexicon: Lexicon) -> str:
    """The English encoder for chats in English, and the multilingual one, five times its size, for any others."""
    said = islice(transcripts(corpus.dialogues["train"]), _DIALOGUES_TO_JUDGE)
    words = [word for texts in said for word in phrase_of(" ".join(texts)).split() if word.isalpha()]
    english = {*lexicon.everyday, *lexicon.pronouns}
    name = ENGLISH if sum(word in english for word in words) >= _ENGLISH_SHARE * len(words) else MULTILINGUAL
    logger.info("Sentence encoder: %s", name)
    return name


def load_encoder(name: str) -> tuple[SentenceEncoder, str, dict[str, str]]:
    """A frozen encoder, its tokenizer in serialised form, and its prompts."""
    try:
        encoder = AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, use_kernels=False, dtype=torch.float32
        )
        backend = AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot load the sentence encoder {name!r}, which must have safetensors: {error}") from None
    pieces = Tokenizer.from_str(backend.to_str())
    pieces.no_padding()
    pieces.enable_truncation(MOST_PIECES)
    pooling, prompts = _pooling_and_prompts(name)
    return SentenceEncoder(encoder.eval().requires_grad_(False), pooling), pieces.to_str(), prompts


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
