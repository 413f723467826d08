"""A recipe: every setting of a training run, read from a TOML file."""

import math
import tomllib
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

DEFAULT_RECIPE = "tscrkg-plus"
_FOLDER = Path(__file__).parent


def _setting(about: str, least: float = 0, most: float = math.inf, default: Any = MISSING) -> Any:
    return field(default=default, kw_only=True, metadata={"about": about, "least": least, "most": most})


@dataclass(frozen=True)
class Recipe:
    """The settings that every model has. Each setting is also an option of `tscr train`."""

    hidden_size: int = _setting("width of the embeddings and layers", 1)
    layers: int = _setting("Transformer layers", 1)
    heads: int = _setting("attention heads", 1)
    max_length: int = _setting("the most tokens in a sequence; the newest are kept", 4)
    dropout: float = _setting("dropout on the embeddings and each sub-layer", 0, 0.99)

    learning_rate: float = _setting("Adam's learning rate")
    weight_decay: float = _setting("decoupled pull of the weights back towards their starting values")
    embedding_decay: float = _setting("the same, for the embeddings")
    max_grad_norm: float = _setting("gradients are clipped to this global norm", 1e-6)
    batch_size: int = _setting("samples in a step, over all processes", 1)
    full_softmax_items: int = _setting("with more items than this, a step scores a sample of them", default=15_000)
    sampled_items: int = _setting("the size of that sample, besides the batch's own items", 1, default=2048)
    mixed_precision: bool = _setting("use bfloat16 where the processor has instructions for it")
    average_epochs: float = _setting("span of the running average of the weights, in epochs; 0 for none")
    max_epochs: int = _setting("the most epochs before early stopping", 1)
    patience: int = _setting("stop after this many epochs without a better validation score", 1)
    refit: bool = _setting("train again on training plus validation data, for the chosen number of epochs")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, least, most = getattr(self, setting.name), setting.metadata["least"], setting.metadata["most"]
            if type(value) is not setting.type and not (setting.type is float and type(value) is int):
                raise ValueError(f"{setting.name} must be of type {getattr(setting.type, '__name__', '')}: {value!r}")
            if setting.type is not str and not (least <= value <= most and math.isfinite(value)):
                limits = f"at least {least}" if most == math.inf else f"between {least} and {most}"
                raise ValueError(f"{setting.name} must be {limits}, not {value}.")
        if self.learning_rate * max(self.weight_decay, self.embedding_decay) >= 1:
            raise ValueError(
                f"At a rate of {self.learning_rate}, training would diverge or the decay would undo every step. "
                "Try a lower --learning_rate."
            )
        if self.hidden_size % self.heads:
            raise ValueError(f"hidden_size ({self.hidden_size}) must be a multiple of heads ({self.heads}).")


@dataclass(frozen=True)
class ClozeRecipe(Recipe):
    """Settings of the paper's model, `model = "tscr"`."""

    popularity_prior: bool = _setting("start each item's output bias at the log of its mention count")
    mask_proportion: float = _setting("chance that an item is masked", 0, 1)
    crop_proportion: float = _setting("chance that a sample stops at a random item, like a chat in progress", 0, 1)
    own_message: bool = _setting("let a last-item sample see what precedes the item in its own message")
    read_items: bool = _setting("let the model see the items that a chat mentions", default=True)
    read_entities: bool = _setting("let the model see the people, genres and other entities", default=True)

    graph_seeding: bool = _setting("seed the entity embeddings with R-GCN vectors")
    seed_norm: float = _setting("length of each seed vector")
    rgcn_steps: int = _setting("steps of link prediction", 1)
    rgcn_learning_rate: float = _setting("Adam's learning rate for the R-GCN")

    graph_paths: bool = _setting("also train on sequences filled in with A* paths")
    max_hops: int = _setting("the longest path, in edges; 0 for no limit")
    max_degree: int = _setting("paths avoid entities with more neighbours than this; 0 for no limit")
    paths_beside_masks: bool = _setting("keep the paths next to a masked item, as the paper does")


@dataclass(frozen=True)
class PlusRecipe(Recipe):
    """Settings of TSCRKG+, `model = "tscr-plus"`."""

    network: bool = _setting("use the network; without it, only the weights of the evidence are fitted", default=True)
    networks: int = _setting("how many networks are trained side by side and averaged", 1)
    words: bool = _setting("let the network read the words of the messages")
    dislikes: bool = _setting("tell dislikes from other mentions")
    item_features: bool = _setting("build item vectors from graph neighbours and text as well as ids")
    id_dropout: float = _setting("chance that an item's vector does without its id in a step", 0, 1)
    word_dropout: float = _setting("chance that a word is left out in a step", 0, 0.99)
    calibrate: bool = _setting("fit the weights of the evidence first, and alone")
    blend: bool = _setting("reorder the best items with a small network that is fitted on validation")
    repeat_gate: bool = _setting("decide apart whether to return to a mentioned item")
    co_mention: bool = _setting("use co-mention as evidence")
    graph_links: bool = _setting("use graph links and shared title words as evidence")
    word_match: bool = _setting("use the chat's words in titles and descriptions as evidence")
    recent_popularity: bool = _setting("use recent as well as overall popularity")
    user_targets: float = _setting("weight of the items that users name, beside the assistants'")
    later_targets: float = _setting("weight of a dialogue's later items as extra targets")
    sentence_encoder: str = _setting(
        "a sentence encoder's Hub name or folder; auto to go by the language; empty for none"
    )


MODELS: dict[str, type[Recipe]] = {"tscr": ClozeRecipe, "tscr-plus": PlusRecipe}


def recipe_names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def load_recipe(name: str = DEFAULT_RECIPE, **overrides: Any) -> Recipe:
    """A built-in recipe by name, or a TOML file of your own, which may start from a built-in `base`."""
    settings = _read_settings(name) | overrides
    model = settings.pop("model", None)
    if not isinstance(model, str) or model not in MODELS:
        raise ValueError(f'{name}: model is not set to {" or ".join(MODELS)}. Start with base = "{DEFAULT_RECIPE}".')
    known = {setting.name for setting in fields(MODELS[model])}
    if unknown := sorted(settings.keys() - known):
        raise ValueError(f"{name}: the {model} model has no setting {unknown[0]!r}. `tscr train --help` lists them.")
    if missing := sorted({each.name for each in fields(MODELS[model]) if each.default is MISSING} - settings.keys()):
        raise ValueError(f'{name}: {missing[0]} is not set. Set it, or start with base = "{DEFAULT_RECIPE}".')
    return MODELS[model](**settings)


def _read_settings(name: str) -> dict[str, Any]:
    file = _FOLDER / f"{name}.toml" if name in recipe_names() else Path(name)
    if not file.is_file():
        raise ValueError(f"Unknown recipe {name!r}. Use {', '.join(recipe_names())}, or the path of a TOML file.")
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{file}: this is not TOML in UTF-8 ({error}).") from None
    base = settings.pop("base", None)
    if base not in (None, *recipe_names()):
        raise ValueError(f"{file}: base is {base!r}. Use one of {', '.join(recipe_names())}.")
    return (_read_settings(base) if base else {}) | settings
