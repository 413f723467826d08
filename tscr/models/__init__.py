"""The registry of the models that can be trained. `docs/add-a-model.md` shows how to add one."""

from .cloze import ClozeRecipe
from .plus import PlusRecipe
from .recipe import Recipe

MODELS: dict[str, type[Recipe]] = {
    "tscr": ClozeRecipe,
    "tscr-plus": PlusRecipe,
}
"""Each model's recipe, under the `model_type` of its config."""
