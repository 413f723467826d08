"""Reads a recipe from one of the TOML files in this folder, or from a file of your own."""

import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from pathlib import Path
from typing import Any

from tscr.models import MODELS
from tscr.models.recipe import Recipe

DEFAULT_RECIPE = "tscrkg-plus"
_FOLDER = Path(__file__).parent


def recipe_names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def load_recipe(name: str = DEFAULT_RECIPE, **overrides: Any) -> Recipe:
    """A built-in recipe by name, a TOML file, which may start from a built-in `base`, or a model with its defaults."""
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


def recipe_from(config: Any, run: Mapping[str, Any], name: str | None, settings: Mapping[str, Any]) -> Recipe:
    """The named recipe, or else the one that fits a checkpoint's config and run, with that checkpoint's sizes."""
    fitting, sizes = MODELS[config.model_type].continuing(config)
    recipe, has_encoder = load_recipe(name or fitting, **settings), bool(getattr(config, "text_size", 0))
    if type(recipe) is not MODELS[config.model_type] or (has_encoder and not getattr(recipe, "reads_sentences", False)):
        raise ValueError(
            f"--init_from is a checkpoint of another kind of model. Use --recipe {fitting}, or leave it out."
        )
    sizes |= {
        "hidden_size": config.hidden_size,
        "layers": config.num_hidden_layers,
        "heads": config.num_attention_heads,
    }
    if has_encoder:
        sizes["sentence_encoder"] = run.get("recipe", {}).get("sentence_encoder", "inherited")
    if clash := next((setting for setting in sizes if settings.get(setting, sizes[setting]) != sizes[setting]), None):
        raise ValueError(f"--init_from is a checkpoint whose {clash} is {sizes[clash]}. Leave out --{clash}.")
    return replace(recipe, **sizes)


def _read_settings(name: str) -> dict[str, Any]:
    file = _FOLDER / f"{name}.toml" if name in recipe_names() else Path(name)
    if not file.is_file() and name in MODELS:
        return {"model": name}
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
