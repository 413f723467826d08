"""Training from Python, on data in memory. Heavy imports wait until it is called."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .models.cloze.rgcn_support import check_rgcn
from .recipes.settings import DEFAULT_RECIPE, Recipe, load_recipe
from .reports import format_results, progress_on_stderr, show
from .training.threads import allowed_threads, prepare_threads

if TYPE_CHECKING:
    from modeling_tscr import RecommendationPipeline


def train(
    dialogues: Any,
    items: Any,
    graph: Any = None,
    *,
    recipe: str | None = None,
    roles: str | Mapping[str, str] | None = None,
    init_from: str | Path | None = None,
    output_dir: str | Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    cache_dir: str | Path | None = None,
    seed: int = 0,
    device: str | None = None,
    **settings: Any,
) -> RecommendationPipeline:
    """Train a recommender, print it beside the baselines, and return its pipeline, whose `run` holds those figures.

    Each table is a DataFrame, a `datasets.Dataset` or a list of dicts, with the columns of an own-data folder.

    Args:
        dialogues: A row a dialogue, with `messages`, or a row a message, with `dialogue_id`, `role` and `content`;
            oldest first. Or a dict or `DatasetDict` of `train`, and perhaps `validation` and `test`.
        items: `id`, `title`, and any other columns.
        graph: `head`, `relation`, `tail`.
        roles: Your names for the speakers, as in `{"customer": "user", "agent": "assistant"}`.
        output_dir: Where to save the checkpoint. Without it, none is saved.
        resume: Go on with the run in `output_dir`.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. By default, a GPU if there is one.
        settings: Each replaces the recipe's, as in `max_epochs=5`.
    """
    prepare_threads()
    progress_on_stderr()
    chosen, old = choose_recipe(recipe, init_from, settings)

    import torch

    from datasets_scripts import corpus_of

    from .checkpoints.output import Output
    from .training.hardware import start_accelerator
    from .training.run import run_training

    output = None if output_dir is None else Output(Path(output_dir).expanduser(), overwrite, resume)
    if output:
        output.check()
    elif resume:
        raise ValueError("To resume a run, pass its output_dir.")
    corpus = corpus_of(dialogues, items, graph, roles)
    accelerator = start_accelerator(min(torch.get_num_threads(), allowed_threads()), device)
    recommend = run_training(corpus, chosen, output, accelerator, seed, cache_dir, old)
    if accelerator.is_main_process:
        show(format_results(recommend.run["results"]))
    return recommend


def choose_recipe(
    name: str | None, init_from: str | Path | None, settings: Mapping[str, Any]
) -> tuple[Recipe, RecommendationPipeline | None]:
    """A run's recipe, and the checkpoint that it starts from, if any."""
    if init_from is None:
        recipe = load_recipe(name or DEFAULT_RECIPE, **settings)
        if getattr(recipe, "graph_seeding", False):
            check_rgcn()
        return recipe, None

    from .checkpoints.folder import load_pipeline
    from .training.warm_start import recipe_from

    # Each process copies these weights to its own device. A pipeline left to itself would take the first GPU in all.
    old = load_pipeline(str(init_from), "cpu")
    return recipe_from(old, name, settings), old
