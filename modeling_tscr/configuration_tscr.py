"""The sizes of a TSCR model, and the version of the checkpoint format."""

from typing import TYPE_CHECKING, Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from .checkpoint_files import CHECKSUMS
from .checkpoint_privacy import PRIVATE
from .migrations import FORMAT_VERSION, upgrade_config

if TYPE_CHECKING:
    # Transformers copies every file that an import line names, so this makes the pipeline travel with each save.
    from .pipeline_tscr import RecommendationPipeline  # noqa: F401

TASK = "conversational-recommendation"


@strict
class TSCRConfig(PreTrainedConfig):
    """Configuration of `TSCRModel`. The entities' names are in the tokenizer's files.

    Attributes:
        vocab_size: Items, other entities, padding and the mask, in that order.
        num_items: The first so many tokens are items, and only they are scored.
        read_items, read_entities: Whether `TSCRModel` takes in the items of a chat, and its other entities.
        vocabulary_hash: That of the tokenizer which belongs with these weights.
        lexicon_label: Names the lexicon that the run learnt. The tokenizer carries the same label.
        data_privacy: One of the levels in `checkpoint_privacy.py`, which decides how the checkpoint may be published.
        trained_on: Content hashes of the splits that the weights were fitted on.
    """

    model_type = "tscr"
    _auto_class = "AutoConfig"

    vocab_size: int = 3
    num_items: int = 1
    hidden_size: int = 64
    num_hidden_layers: int = 2
    num_attention_heads: int = 2
    intermediate_size: int = 256
    max_position_embeddings: int = 100
    dropout: float | int = 0.1
    initializer_range: float = 0.02
    read_items: bool = True
    read_entities: bool = True
    vocabulary_hash: str = ""
    lexicon_label: str = ""
    data_privacy: str = PRIVATE
    trained_on: list[str] | None = None
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        upgrade_config(self)
        kwargs.pop(CHECKSUMS, None)  # they describe the files, and each save writes its own
        if self.hidden_size % self.num_attention_heads:
            raise ValueError(f"{self.num_attention_heads} heads do not divide a hidden size of {self.hidden_size}.")
        # `pipeline` demands trust_remote_code whenever a config names a pipeline file. The installed
        # package has registered its own class, so it needs neither.
        if __package__ == "modeling_tscr":
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)

    def to_dict(self) -> dict[str, Any]:
        pipeline = {"impl": "pipeline_tscr.RecommendationPipeline", "pt": ["AutoModel"], "type": "text"}
        return super().to_dict() | {"custom_pipelines": {TASK: pipeline}}
