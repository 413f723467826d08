"""What travels with a checkpoint: configuration, model, tokenizer and pipeline.

Importing this package registers them with the Auto classes and with `transformers.pipeline`.
"""

from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .catalogue import Graph, Item
from .configuration_plus import TSCRPlusConfig
from .configuration_tscr import TASK, TSCRConfig
from .modeling_base import TSCROutput
from .modeling_plus import TSCRPlusModel
from .modeling_tscr import TSCRModel
from .parsing_lexicon import Lexicon
from .pipeline_tscr import RecommendationPipeline
from .tokenization_plus import TSCRPlusTokenizer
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
    "TSCRPlusConfig",
    "TSCRPlusModel",
    "TSCRPlusTokenizer",
    "TSCRTokenizer",
]

for _config, _model, _tokenizer in [
    (TSCRConfig, TSCRModel, TSCRTokenizer),
    (TSCRPlusConfig, TSCRPlusModel, TSCRPlusTokenizer),
]:
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
    AutoModel.register(_config, _model, exist_ok=True)
    # Under `trust_remote_code`, an installed tokenizer wins over a checkpoint's copy only if it is known by its name
    # and not by its model's config. Otherwise the installed model and pipeline would get a tokenizer of another age.
    AutoTokenizer.register(type(f"{_tokenizer.__name__}Key", (_config,), {}), _tokenizer, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=RecommendationPipeline, pt_model=AutoModel, type="text")
