"""The sizes of a TSCRKG+ model."""

from typing import Any

from huggingface_hub.dataclasses import strict

from .configuration_tscr import TSCRConfig


@strict
class TSCRPlusConfig(TSCRConfig):
    """Configuration of `TSCRPlusModel`.

    Attributes:
        num_networks: How many networks' scores are averaged. A model of a catalogue alone has none.
        num_entities: The entities, other than items, that have an embedding.
        num_words: The words and word pairs that have one.
        num_features: The non-zero entries that say what each item's vector is made of.
        num_evidence: The non-zero entries of the evidence table.
        id_dropout: The chance, in training, that an item's vector does without its id's embedding.
        word_dropout: The chance, in training, that a word is left out.
        read_words: Messages and mentions carry their words' embeddings.
        blend: Whether the model ends in a fitted `Reranker`.
        repeat_gate: Decide apart whether to return to a mentioned item.
        sentence_encoder: The config of the sentence encoder, if there is one.
        sentence_pooling: How it makes one vector of a text's tokens, by the name that Sentence Transformers uses.
        text_size: Its vectors are reduced to this many dimensions for the networks. With 0, only the matcher uses it.
        num_terms, num_postings: The terms of the `Matcher`, and the entries of its table. With 0, there is none.
        read_histories: The networks were trained on orders, so they know taste better than the matcher does.
    """

    model_type = "tscr-plus"

    num_networks: int = 1
    num_entities: int = 0
    num_words: int = 0
    num_features: int = 0
    num_evidence: int = 0
    id_dropout: float | int = 0.3
    word_dropout: float | int = 0.4
    read_words: bool = True
    repeat_gate: bool = True
    blend: bool = False
    sentence_encoder: dict[str, Any] | None = None
    sentence_pooling: str = "mean"
    text_size: int = 0
    num_terms: int = 0
    num_postings: int = 0
    read_histories: bool = False
