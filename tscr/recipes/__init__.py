"""Reads a recipe from one of the TOML files in this folder, or from a file of your own."""

import tomllib
from dataclasses import MISSING, fields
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
