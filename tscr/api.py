"""Training and evaluation from Python. Heavy imports wait until one of them is called."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tscr.models.recipe import Recipe
from tscr.recipes import DEFAULT_RECIPE, load_recipe, recipe_from

from .reports import format_run, progress_on_stderr, show
from .training.threads import allowed_threads, prepare_threads

if TYPE_CHECKING:
    from datasets_scripts import Corpus
    from modeling_tscr import RecommendationPipeline


def train(
    dialogues: Any = None,
    items: Any = None,
    graph: Any = None,
    *,
    interactions: Any = None,
    columns: str | Mapping[str, Any] | None = None,
    events: str | Mapping[str, str] | None = None,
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
        items: The catalogue, which is the only table that is required.
        graph: `head`, `relation`, `tail`.
        interactions: Orders, clicks or ratings: `item_id`, and `user_id` or `session_id`.
        columns: What your columns hold, where that cannot be told, as in `{"title": "Series_Title"}`.
        events: What your events mean, as in `{"sent back": "dislike"}`.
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
    corpus = corpus_of(dialogues, items, graph, roles, interactions=interactions, columns=columns, events=events)
    accelerator = start_accelerator(min(torch.get_num_threads(), allowed_threads()), device)
    recommend = run_training(corpus, chosen, output, accelerator, seed, cache_dir, old)
    if accelerator.is_main_process:
        show(format_run(recommend.run))
    return recommend


def evaluate(
    recommend: RecommendationPipeline | str | Path | None,
    corpus: Corpus | None = None,
    *,
    requests: Any = None,
    split: str = "test",
    protocol: str = "standard",
    against: RecommendationPipeline | str | Path | None = None,
    rankings: str | Path | None = None,
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """Score a model on a split or on requests, beside the baselines. The result is what `tscr evaluate --json` prints.

    Args:
        recommend: A pipeline or a checkpoint. With None, the `rankings` are scored in its place.
        corpus: What `load_corpus` or `corpus_of` gives.
        requests: In place of a corpus, a file or table of `messages`, each with the `relevant` ids.
        against: A second model, which joins the baselines as `other`.
        rankings: A file of another system's ranked lists, which join the baselines as `rankings`.
    """
    from .checkpoints.folder import load_pipeline
    from .evaluation.external import read_rankings
    from .evaluation.results import check_fit, evaluate_systems, model_scorer, split_cases
    from .training.context import linked

    if requests is not None and (corpus or rankings or not recommend):
        raise ValueError("Requests are scored with a checkpoint alone. Leave out the corpus and any rankings.")
    if (requests is None and not hasattr(corpus, "dialogues")) or not (recommend or (rankings and not against)):
        raise ValueError("Pass a pipeline or a checkpoint, and then a corpus from `load_corpus` or `corpus_of`.")
    named = {"model": recommend, "other": against}
    models = {name: load_pipeline(str(x)) if isinstance(x, str | Path) else x for name, x in named.items() if x}
    if corpus is None:
        from .evaluation.requests import evaluate_requests, read_requests

        model = models["model"]
        return evaluate_requests(model, read_requests(requests, model.tokenizer.catalogue), models.get("other"))
    for model in models.values():
        check_fit(model, corpus, split)
    if models:
        tokenizer = models["model"].tokenizer
    else:
        corpus, tokenizer, _ = linked(corpus, cache_dir)
    cases = split_cases(corpus, split, protocol, tokenizer)
    systems = {name: model_scorer(model, tokenizer) for name, model in models.items()}
    if rankings:
        systems["rankings"] = read_rankings(Path(rankings), cases, corpus.dialogues[split], tokenizer)
    return evaluate_systems(systems, corpus, split, protocol, cases, tokenizer)


def choose_recipe(
    name: str | None, init_from: str | Path | None, settings: Mapping[str, Any]
) -> tuple[Recipe, RecommendationPipeline | None]:
    """A run's recipe, and the checkpoint that it starts from, if any."""
    if init_from is None:
        recipe = load_recipe(name or DEFAULT_RECIPE, **settings)
        recipe.check()
        return recipe, None

    from modeling_tscr.checkpoint_files import read_run

    from .checkpoints.folder import load_pipeline

    # Each process copies these weights to its own device. A pipeline left to itself would take the first GPU in all.
    old = load_pipeline(str(init_from), "cpu")
    return recipe_from(old.model.config, read_run(Path(init_from)), name, settings), old
