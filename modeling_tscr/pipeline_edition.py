"""One state of a pipeline's catalogue. A request keeps the edition that it began with, whatever is added meanwhile."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .pipeline_explanations import Explainer
from .pipeline_filters import ChatFilter


@dataclass(frozen=True)
class Edition:
    model: Any = None
    tokenizer: Any = None

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.tokenizer, self.model)

    @cached_property
    def filter(self) -> ChatFilter:
        return ChatFilter(self.tokenizer)
