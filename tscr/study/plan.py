"""Which runs the study has. Each but KBRD is a recipe with some settings, as `tscr train` takes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tscr.models.cloze import ClozeRecipe
from tscr.models.recipe import Recipe
from tscr.recipes import load_recipe

KBRD = "kbrd"
WIDTHS = (32, 64, 128, 256)
MASK_PROPORTIONS = (0.2, 0.4, 0.6, 0.8)
_SEEDS = (0, 1, 2)
_RATE_FACTORS = (0.5, 1, 2)
_QUICK_RGCN_STEPS = 3

# Chosen on ReDial's validation split. The model has no use for `layers` and `heads`.
_KBRD_RECIPE = Recipe(
    hidden_size=64,
    layers=1,
    heads=1,
    max_length=100,
    dropout=0.2,
    learning_rate=5e-3,
    weight_decay=0.0,
    embedding_decay=1.0,
    max_grad_norm=5.0,
    batch_size=1024,
    mixed_precision=False,
    average_epochs=1.0,
    max_epochs=12,
    patience=2,
    refit=True,
)


@dataclass(frozen=True)
class System:
    """A row of the report."""

    base: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def options(self) -> str:
        """
        >>> System("tscr", {"refit": False, "hidden_size": 32}).options
        'tscr --no-refit --hidden_size 32'
        """
        flags = (f"--no-{name}" if x is False else f"--{name} {x}" for name, x in self.settings.items())
        return " ".join([self.base, *flags])

    def recipe(self, quick: bool) -> Recipe:
        recipe = _KBRD_RECIPE if self.base == KBRD else load_recipe(self.base, **self.settings)
        if quick and isinstance(recipe, ClozeRecipe):
            recipe = replace(recipe, rgcn_steps=_QUICK_RGCN_STEPS)
        return replace(recipe, max_epochs=1) if quick else recipe


@dataclass(frozen=True)
class Run:
    system: System
    seed: int
    recipe: Recipe

    @property
    def name(self) -> str:
        return "_".join([*self.system.options.replace("--", "").split(), f"seed-{self.seed}"])


def single(base: str, **settings: Any) -> System:
    """A system that is run with one seed, and not refitted. A setting at the recipe's own value is left out."""
    recipe = load_recipe(base)
    return System(base, {"refit": False} | {name: x for name, x in settings.items() if x != getattr(recipe, name)})


def headline(text: bool) -> dict[str, System]:
    systems = {
        "Evidence with no network": System("tscrkg-plus", {"network": False, "blend": False, "max_epochs": 1}),
        "KBRD-style": System(KBRD),
    }
    names = ["tscr", "tscrkg", "tscrkg-plus", *["tscrkg-plus-text"] * text]
    return systems | {name: System(name) for name in names}


def ablations() -> dict[str, dict[str, System]]:
    """The rows of each table that has one seed. The first is what the others are tested against."""

    def without_context(base: str) -> dict[str, System]:
        return {
            base: single(base),
            "without other entities": single(base, read_entities=False),
            "without items": single(base, read_items=False),
        }

    return {
        "literal": {name: single(name) for name in ("tscr", "tscrkg", "tscr-paper", "tscrkg-paper")},
        "graph": {
            "without both (tscr)": single("tscr"),
            "without R-GCN seeding": single("tscrkg", graph_seeding=False),
            "without A* sequences": single("tscrkg", graph_paths=False),
            "tscrkg": single("tscrkg"),
        },
        "context of tscr": without_context("tscr"),
        "context of tscrkg": without_context("tscrkg"),
        "mask proportion": {str(share): single("tscr", mask_proportion=share) for share in MASK_PROPORTIONS},
    }


def widths(quick: bool) -> dict[str, list[System]]:
    """The runs of each width, among which validation chooses. A wider network needs a lower learning rate."""
    recipe, factors = load_recipe("tscr"), (1,) if quick else _RATE_FACTORS
    return {
        str(width): [
            single("tscr", hidden_size=width, learning_rate=factor * recipe.learning_rate * recipe.hidden_size / width)
            for factor in factors
        ]
        for width in WIDTHS
    }


def plan(quick: bool, text: bool) -> list[Run]:
    seeds = _SEEDS[:1] if quick else _SEEDS
    pairs = [(system, seed) for system in headline(text).values() for seed in seeds]
    pairs += [(system, _SEEDS[0]) for table in ablations().values() for system in table.values()]
    pairs += [(system, _SEEDS[0]) for systems in widths(quick).values() for system in systems]
    runs = (Run(system, seed, system.recipe(quick)) for system, seed in pairs)
    return list({run.name: run for run in runs}.values())
