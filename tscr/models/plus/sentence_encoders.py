"""Chooses and loads the pretrained sentence encoder."""

import logging
from itertools import islice

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from datasets_scripts.corpus import Corpus, transcripts
from modeling_tscr import Lexicon
from modeling_tscr.parsing_words import phrase_of

logger = logging.getLogger(__name__)

AUTO = "auto"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_PIECES = 96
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


def load_encoder(name: str) -> tuple[PreTrainedModel, str]:
    """A frozen encoder, and its tokenizer in serialised form."""
    try:
        encoder = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32)
        backend = AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot load the sentence encoder {name!r}, which must have safetensors: {error}") from None
    pieces = Tokenizer.from_str(backend.to_str())
    pieces.no_padding()
    pieces.enable_truncation(_MOST_PIECES)
    return encoder.eval().requires_grad_(False), pieces.to_str()
