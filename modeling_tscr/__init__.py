"""What travels with a checkpoint: configuration, model, tokenizer and pipeline.

Importing this package registers them with the Auto classes and with `transformers.pipeline`.
"""

from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .catalogue import Graph, Item
from .configuration_tscr import TASK, TSCRConfig
from .lexicon import Lexicon
from .modeling_tscr import TSCRModel, TSCROutput
from .pipeline_tscr import RecommendationPipeline
from .tokenization_tscr import Mention, TSCRTokenizer

__all__ = [
    "TASK",
    "Graph",
    "Item",
    "Lexicon",
    "Mention",
    "RecommendationPipeline",
    "TSCRConfig",
    "TSCRModel",
    "TSCROutput",
    "TSCRTokenizer",
]

AutoConfig.register(TSCRConfig.model_type, TSCRConfig, exist_ok=True)
AutoModel.register(TSCRConfig, TSCRModel, exist_ok=True)
AutoTokenizer.register(TSCRConfig, TSCRTokenizer, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=RecommendationPipeline, pt_model=AutoModel, type="text")
