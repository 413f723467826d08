"""What travels with a checkpoint: configuration, model, tokenizer and pipeline.

Importing this package registers them with the Auto classes and with `transformers.pipeline`.
"""

from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .catalogue import Catalogue, Item
from .catalogue_graph import Graph
from .configuration_plus import TSCRPlusConfig
from .configuration_tscr import TASK, TSCRConfig
from .modeling_base import TSCROutput, TSCRPreTrainedModel
from .modeling_plus import TSCRPlusModel
from .modeling_tscr import TSCRModel
from .parsing_lexicon import Lexicon
from .parsing_state import ChatState, Mention
from .pipeline_tscr import RecommendationPipeline
from .tokenization_plus import TSCRPlusTokenizer
from .tokenization_tscr import TSCRTokenizer

__all__ = [
    "TASK",
    "Catalogue",
    "ChatState",
    "Graph",
    "Item",
    "Lexicon",
    "Mention",
    "RecommendationPipeline",
    "TSCRConfig",
    "TSCRModel",
    "TSCROutput",
    "TSCRPlusConfig",
    "TSCRPlusModel",
    "TSCRPlusTokenizer",
    "TSCRPreTrainedModel",
    "TSCRTokenizer",
    "register_auto_classes",
]


def register_auto_classes(config: type[TSCRConfig], model: type[TSCRPreTrainedModel]) -> None:
    """Let `AutoConfig` and `AutoModel` open the checkpoints of a kind of model."""
    AutoConfig.register(config.model_type, config, exist_ok=True)
    AutoModel.register(config, model, exist_ok=True)


register_auto_classes(TSCRConfig, TSCRModel)
register_auto_classes(TSCRPlusConfig, TSCRPlusModel)
for _tokenizer in (TSCRTokenizer, TSCRPlusTokenizer):
    # Under `trust_remote_code`, an installed tokenizer wins over a checkpoint's copy only if it is known by its name
    # and not by its model's config. Otherwise the installed model and pipeline would get a tokenizer of another age.
    AutoTokenizer.register(type(f"{_tokenizer.__name__}Key", (TSCRConfig,), {}), _tokenizer, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=RecommendationPipeline, pt_model=AutoModel, type="text")
