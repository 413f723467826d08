"""A recipe holds every setting of a training run. Each model has a subclass with its own settings."""

import math
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tscr.training.context import RunContext

    from .task import Finished, Task


def setting(about: str, least: float = 0, most: float = math.inf, default: Any = MISSING) -> Any:
    """A field of a recipe, with its help text and its limits."""
    return field(default=default, kw_only=True, metadata={"about": about, "least": least, "most": most})


@dataclass(frozen=True)
class Recipe:
    """The settings that every model has. Each setting is also an option of `tscr train`."""

    hidden_size: int = setting("width of the embeddings and layers", 1, default=64)
    layers: int = setting("Transformer layers", 1, default=1)
    heads: int = setting("attention heads", 1, default=2)
    max_length: int = setting("the most tokens in a sequence; the newest are kept", 4, default=100)
    dropout: float = setting("dropout on the embeddings and each sub-layer", 0, 0.99, default=0.2)

    learning_rate: float = setting("Adam's learning rate", default=3e-3)
    weight_decay: float = setting("decoupled pull of the weights back towards their starting values", default=0.3)
    embedding_decay: float = setting("the same, for the embeddings", default=1.0)
    max_grad_norm: float = setting("gradients are clipped to this global norm", 1e-6, default=5.0)
    batch_size: int = setting("samples in a step, over all processes", 1, default=64)
    full_softmax_items: int = setting("with more items than this, a step scores a sample of them", default=15_000)
    sampled_items: int = setting("the size of that sample, besides the batch's own items", 1, default=2048)
    mixed_precision: bool = setting("use bfloat16 where the processor has instructions for it", default=True)
    average_epochs: float = setting("span of the running average of the weights, in epochs; 0 for none", default=2.0)
    max_epochs: int = setting("the most epochs before early stopping", 1, default=10)
    patience: int = setting("stop after this many epochs without a better validation score", 1, default=4)
    refit: bool = setting("train again on training plus validation data, for the chosen number of epochs", default=True)

    def __post_init__(self) -> None:
        for each in fields(self):
            value, least, most = getattr(self, each.name), each.metadata["least"], each.metadata["most"]
            if type(value) is not each.type and not (each.type is float and type(value) is int):
                raise ValueError(f"{each.name} must be of type {getattr(each.type, '__name__', '')}: {value!r}")
            if each.type is not str and not (least <= value <= most and math.isfinite(value)):
                limits = f"at least {least}" if most == math.inf else f"between {least} and {most}"
                raise ValueError(f"{each.name} must be {limits}, not {value}.")
        if self.learning_rate * max(self.weight_decay, self.embedding_decay) >= 1:
            raise ValueError(
                f"At a rate of {self.learning_rate}, training would diverge or the decay would undo every step. "
                "Try a lower --learning_rate."
            )
        if self.hidden_size % self.heads:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of heads ({self.heads}).")

    def task(self, context: RunContext) -> Task[Any]:
        """Prepare the training of this recipe's model. A subclass imports torch only here, so `--help` is quick."""
        raise NotImplementedError

    def of_catalogue(self, context: RunContext) -> Finished:
        """The model of a corpus that has neither chats nor interactions."""
        raise ValueError(
            "This recipe learns only from chats or interactions. For a catalogue alone, leave out --recipe."
        )

    def check(self) -> None:
        """Refuse, before any work, a run from scratch that this machine cannot do."""

    @classmethod
    def continuing(cls, config: Any) -> tuple[str, dict[str, Any]]:
        """For `--init_from`, the built-in recipe that fits a checkpoint's config, and the settings that it fixes."""
        raise ValueError(f"Training cannot start from a {config.model_type} checkpoint. Leave out --init_from.")
