"""Sentence vectors for training, each text encoded once and kept in a cache by content."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import trange

from modeling_tscr import TSCRPlusTokenizer
from modeling_tscr.modeling_sentences import SentenceEncoder, end_to_end
from tscr.training.context import RunContext
from tscr.training.hardware import has_bfloat16, precision
from tscr.training.storage import load, make_private, store

_SHARD = 2048


def encoder_key(encoder: SentenceEncoder, tokenizer: TSCRPlusTokenizer, mixed: bool) -> str:
    """Stands for all that decides a text's vector."""
    assert tokenizer.sentence_tokenizer
    settings = [tokenizer.sentence_tokenizer.to_str(), encoder.pooling, mixed and has_bfloat16(encoder.basis.device)]
    identity = hashlib.sha256(json.dumps(settings).encode())
    for weight in encoder.encoder.state_dict().values():
        identity.update(weight.cpu().numpy().tobytes())
    return identity.hexdigest()[:32]


def cached_vectors(
    texts: Sequence[str], encoder: SentenceEncoder, tokenizer: TSCRPlusTokenizer, context: RunContext, mixed: bool
) -> Tensor:
    """`sentence_vectors` in the run's cache, encoded on the run's device."""
    folder, distinct = (
        context.cache.folder.with_name("sentences"),
        {text: row for row, text in enumerate(dict.fromkeys(texts))},
    )
    with suppress(OSError):  # a cache that cannot be written only costs time
        make_private(folder)
    key = encoder_key(encoder.to(context.accelerator.device), tokenizer, mixed)
    vectors = sentence_vectors(list(distinct), encoder, tokenizer, mixed, folder / key)
    encoder.cpu()
    return vectors[[distinct[text] for text in texts]]


def sentence_vectors(
    texts: Sequence[str], encoder: SentenceEncoder, tokenizer: TSCRPlusTokenizer, mixed: bool, folder: Path
) -> Tensor:
    """`(texts, width)` vectors in float16, kept in the encoder's `folder`. An interrupted run keeps whole shards."""
    row_of = {_key(text): row for row, text in enumerate(texts)}
    vectors = torch.zeros(len(texts), len(encoder.centre), dtype=torch.float16)
    for file in sorted(folder.glob("*.safetensors")):
        if shard := load(file):
            rows = np.array([row_of.pop(key, -1) for key in shard["keys"].tolist()])
            vectors[torch.from_numpy(rows[rows >= 0])] = torch.from_numpy(shard["vectors"][rows >= 0])

    missing = sorted(row_of.values(), key=lambda row: len(texts[row]))
    for start in trange(0, len(missing), _SHARD, desc="Encoding text", leave=False, disable=None):
        chunk = missing[start : start + _SHARD]
        with torch.no_grad(), precision(encoder.basis.device, mixed):
            vectors[chunk] = encoder.embed(*end_to_end(tokenizer.spell([texts[row] for row in chunk]))).half().cpu()
        keys = np.array([_key(texts[row]) for row in chunk])
        name = hashlib.sha256(keys.tobytes()).hexdigest()[:32]
        with suppress(OSError):
            store(folder / f"{name}.safetensors", {"keys": keys, "vectors": vectors[chunk].numpy()})
    return vectors


def _key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
