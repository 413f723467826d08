"""The `tscr` command. Standard output holds only the result; heavy imports wait until a command runs."""

import argparse
import gc
import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from . import PROTOCOLS
from .api import choose_recipe
from .recipe import DEFAULT_RECIPE, MODELS, Recipe, recipe_names
from .reports import (
    format_mentions,
    format_recommendations,
    format_results,
    format_summary,
    printable,
    progress_on_stderr,
    quieten_loading,
    show,
)

_EXTRAS = dict.fromkeys(
    ("accelerate", "datasets", "joblib", "matplotlib", "pooch", "psutil", "pyarrow", "scipy", "torch_geometric"),
    "train",
)
_EXTRAS |= dict.fromkeys(("fastapi", "gradio", "pydantic", "starlette", "uvicorn"), "serve")
_SETTINGS = {"settings, each replacing the recipe's": fields(Recipe)} | {
    f"settings of the {model} model": fields(recipe)[len(fields(Recipe)) :] for model, recipe in MODELS.items()
}


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    progress_on_stderr()
    # Importing and reading make millions of objects that stay, which the default threshold goes over again and again.
    gc.set_threshold(200_000)
    try:
        if result := args.run(args):
            show(result)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return _fail(f"this needs {error.name}. Install the package again with its `{_EXTRAS[error.name]}` extra.")
    except (ValueError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str) -> int:
    print(f"tscr: {printable(message)}", file=sys.stderr)
    return 1


def _train(args: argparse.Namespace) -> str:
    given = {setting.name: getattr(args, setting.name) for group in _SETTINGS.values() for setting in group}
    if args.push_to_hub != bool(args.hub_model_id) or (args.private and not args.push_to_hub):
        raise ValueError("To upload the checkpoint, pass both --push_to_hub and --hub_model_id org/name.")
    if args.init_from:
        quieten_loading()
    recipe, old = choose_recipe(args.recipe, args.init_from, {name: x for name, x in given.items() if x is not None})

    name = args.dataset or (args.data_dir.resolve().name if args.data_dir else "sample")
    output_dir = args.output_dir or Path(
        "runs", f"{Path(args.recipe or ('continued' if old else DEFAULT_RECIPE)).stem}-{name}"
    )

    from .output import Output

    output = Output(output_dir, args.overwrite, args.resume)
    output.check()

    from .hardware import start_accelerator
    from .hub import open_repository, publish
    from .training import run_training

    quieten_loading()
    accelerator = start_accelerator(args.threads)
    with accelerator.main_process_first():
        corpus = _corpus(args)
    pushes = args.push_to_hub and accelerator.is_main_process
    repo_id = open_repository(args.hub_model_id, args.private) if pushes else ""
    try:
        run = run_training(corpus, recipe, output, accelerator, args.seed, args.cache_dir, old).run
    except (KeyboardInterrupt, OSError):
        if output.unfinished and accelerator.is_main_process:
            print("\nThe run is saved up to its last whole epoch. Add --resume to go on.", file=sys.stderr)
        raise
    accelerator.end_training()
    if not accelerator.is_main_process:
        return ""
    show(f"{corpus.note if corpus.synthetic else format_results(run['results'])}\nCheckpoint: {output_dir}")
    return f"Published: {publish(output_dir, repo_id, args.private, opened=True)}" if pushes else ""


def _evaluate(args: argparse.Namespace) -> str:
    if args.cases == bool(args.checkpoint or args.rankings) or (args.against and not args.checkpoint):
        raise ValueError(
            "Pass a CHECKPOINT, --rankings FILE or both, or else --cases alone. --against needs a CHECKPOINT."
        )

    from .evaluation import check_fit, evaluate_systems, model_scorer, split_cases
    from .preparation import linked
    from .rankings import case_lines, read_rankings

    models = {name: _load(each) for name, each in (("model", args.checkpoint), ("other", args.against)) if each}
    corpus = _corpus(args)
    for recommend in models.values():
        check_fit(recommend, corpus, args.split)
    tokenizer = models["model"].tokenizer if models else linked(corpus, args.cache_dir)[1]
    cases = split_cases(corpus, args.split, args.protocol, tokenizer)
    if args.cases:
        return "\n".join(case_lines(cases, corpus.dialogues[args.split]))
    systems = {name: model_scorer(recommend, tokenizer) for name, recommend in models.items()}
    if args.rankings:
        systems["rankings"] = read_rankings(args.rankings, cases, corpus.dialogues[args.split], tokenizer)
    result = evaluate_systems(systems, corpus, args.split, args.protocol, cases, tokenizer)
    return json.dumps(result) if args.json else format_results([result], with_bands=True)


def _reproduce(args: argparse.Namespace) -> str:
    from .study import reproduce

    quieten_loading()
    corpus = _corpus(args)
    folder = args.output_dir or Path("runs", f"{'quick-' * args.quick}study-{corpus.name}")
    report = reproduce(corpus, folder, args.cache_dir, args.quick, args.text, args.workers, args.estimate)
    return f"Report: {report}" if report else ""


def _check_data(args: argparse.Namespace) -> str:
    from datasets_scripts.summary import summarise_corpus

    unknown: Counter[str] = Counter()
    facts = summarise_corpus(_corpus(args, unknown), unknown)
    return json.dumps(facts) if args.json else format_summary(facts)


def _recommend(args: argparse.Namespace) -> str:
    recommend = _load(args.checkpoint)
    recommendations = recommend(args.text, top_k=args.top_k)
    if args.json:
        return json.dumps(recommendations)
    print(printable(format_mentions(recommend.tokenizer.mentions(args.text))), file=sys.stderr)
    return format_recommendations(recommendations)


def _chat(args: argparse.Namespace) -> None:
    from .terminal import chat

    chat(_load(args.checkpoint), args.top_k)


def _serve(args: argparse.Namespace) -> None:
    if not 0 <= args.port < 2**16:
        raise ValueError(f"--port must be between 0 and 65535, not {args.port}.")
    from .server import serve

    serve(_load(args.checkpoint), args.host, args.port, args.top_k)


def _publish(args: argparse.Namespace) -> str:
    from .hub import publish

    if bool(args.repo_id) == bool(args.hub_model_id):
        raise ValueError("Name the repository once: tscr publish CHECKPOINT org/name")
    quieten_loading()
    return f"Published: {publish(args.checkpoint, args.repo_id or args.hub_model_id, args.private)}"


def _corpus(args: argparse.Namespace, unknown: Counter[str] | None = None) -> Any:
    from datasets_scripts import load_corpus

    return load_corpus(args.dataset, args.data_dir, args.cache_dir, args.roles, unknown)


def _load(checkpoint: str) -> Any:
    from .checkpoint import load_pipeline

    quieten_loading()
    return load_pipeline(checkpoint)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tscr", description="A conversational recommender.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    data = argparse.ArgumentParser(add_help=False)
    data.add_argument("--dataset", help="sample (the default), redial, tg-redial or inspired; none for your own data")
    data.add_argument("--data_dir", type=Path, help="your own data, a CRSLab folder, or local files of --dataset")
    data.add_argument("--roles", help="your names for the speakers, as in customer=user,agent=assistant,bot=system")
    data.add_argument("--cache_dir", type=Path, help="for downloads and vectors (default: the Hugging Face cache)")
    trained = argparse.ArgumentParser(add_help=False)
    trained.add_argument("checkpoint", help="a folder, or org/name on the Hub")
    as_json = argparse.ArgumentParser(add_help=False)
    as_json.add_argument("--json", action="store_true", help="print JSON")
    live = argparse.ArgumentParser(add_help=False, parents=[trained])
    live.add_argument("--top_k", type=int, default=5, help="items in each turn (default: 5)")
    hub = argparse.ArgumentParser(add_help=False)
    hub.add_argument("--hub_model_id", help="the repository on the Hub, as org/name")
    hub.add_argument("--private", action="store_true", help="keep the repository private")

    train = commands.add_parser("train", parents=[data, hub], help="train a checkpoint")
    train.set_defaults(run=_train)
    recipes = f"{', '.join(recipe_names())}, or a TOML file (default: {DEFAULT_RECIPE})"
    train.add_argument("--recipe", help=recipes)
    train.add_argument("--init_from", metavar="CHECKPOINT", help="start from this checkpoint, and take its sizes")
    train.add_argument("--output_dir", type=Path, help="where the checkpoint goes (default: runs/RECIPE-DATASET)")
    train.add_argument("--overwrite", action="store_true", help="write into an output folder that is not empty")
    train.add_argument("--resume", action="store_true", help="go on with the run in the output folder, if there is one")
    train.add_argument("--push_to_hub", action="store_true", help="upload the checkpoint to --hub_model_id")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--threads", type=int, help="threads for each process (default: all the cores)")
    for title, settings in _SETTINGS.items():
        group = train.add_argument_group(title)
        for setting in settings:
            kind = {"action": argparse.BooleanOptionalAction} if setting.type is bool else {"type": setting.type}
            group.add_argument(f"--{setting.name}", help=setting.metadata["about"], **kind)

    evaluate = commands.add_parser(
        "evaluate", parents=[data, as_json], help="score a checkpoint, or ranked lists, beside the baselines"
    )
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument("checkpoint", nargs="?", help="a folder, or org/name on the Hub")
    evaluate.add_argument("--rankings", type=Path, metavar="FILE", help="another system's ranked lists, as JSON lines")
    evaluate.add_argument("--cases", action="store_true", help="print the contexts that such a file must answer")
    evaluate.add_argument("--protocol", choices=PROTOCOLS, default="standard")
    evaluate.add_argument("--against", metavar="CHECKPOINT", help="test the gap to this one too, shown as `other`")
    evaluate.add_argument("--split", choices=("validation", "test"), default="test")

    study = commands.add_parser("reproduce", parents=[data], help="run the paper's whole study, and write a report")
    study.set_defaults(run=_reproduce)
    study.add_argument("--output_dir", type=Path, help="for the report and the runs (default: runs/study-DATASET)")
    study.add_argument("--quick", action="store_true", help="one seed and one epoch, to check that all of it works")
    study.add_argument("--text", action="store_true", help="add tscrkg-plus-text, which downloads a sentence encoder")
    study.add_argument("--workers", type=int, help="runs at a time (default: as the cores and the memory allow)")
    study.add_argument("--estimate", action="store_true", help="stop after estimating the time")

    check = commands.add_parser("check-data", parents=[data, as_json], help="show what is understood of a corpus")
    check.set_defaults(run=_check_data)

    recommend = commands.add_parser("recommend", parents=[trained, as_json], help="recommend items for a sentence")
    recommend.set_defaults(run=_recommend)
    recommend.add_argument("text", help="what the user says")
    recommend.add_argument("--top_k", type=int, default=10, help="how many items (default: 10)")

    commands.add_parser("chat", parents=[live], help="chat in the terminal").set_defaults(run=_chat)

    serve = commands.add_parser("serve", parents=[live], help="run a JSON API and a chat page")
    serve.set_defaults(run=_serve)
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes any free port")

    publish = commands.add_parser("publish", parents=[hub], help="upload a checkpoint to the Hub in one commit")
    publish.set_defaults(run=_publish)
    publish.add_argument("checkpoint", type=Path, help="a checkpoint's folder")
    publish.add_argument("repo_id", nargs="?", help="the repository, as org/name")
    return parser
