"""The `tscr` command: its arguments, and how its errors are shown. Standard output holds only the result."""

import argparse
import gc
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from tscr.evaluation import PROTOCOLS
from tscr.models import MODELS
from tscr.models.recipe import Recipe
from tscr.recipes import DEFAULT_RECIPE, recipe_names
from tscr.reports import (
    printable,
    progress_on_stderr,
    show,
)
from tscr.training.threads import prepare_threads

from . import commands

_EXTRAS = dict.fromkeys(
    ("accelerate", "datasets", "joblib", "matplotlib", "pooch", "psutil", "pyarrow", "scipy", "torch_geometric"),
    "train",
)
_EXTRAS |= dict.fromkeys(("bm25s", "pandas", "python_calamine"), "train")
_EXTRAS |= dict.fromkeys(("fastapi", "fastapi_offline", "pydantic", "starlette", "uvicorn"), "serve")
_EXTRAS |= {"mcp": "mcp"}


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    prepare_threads()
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tscr", description="A conversational recommender.")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")

    data = argparse.ArgumentParser(add_help=False)
    data.add_argument("--dataset", help="sample (the default), redial, tg-redial or inspired; none for your own data")
    data.add_argument(
        "--data_dir", type=Path, help="your own folder or export, a CRSLab folder, or local files of --dataset"
    )
    data.add_argument("--roles", help="your names for the speakers, as in customer=user,agent=assistant,bot=system")
    data.add_argument("--columns", help="what your columns hold, as in title=Series_Title,description=Overview")
    data.add_argument("--events", help="what your events mean, as in kept=like,sent back=dislike,seen=ignore")
    data.add_argument("--cache_dir", type=Path, help="for downloads and vectors (default: the Hugging Face cache)")
    device = argparse.ArgumentParser(add_help=False)
    device.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: a GPU if there is one)")
    trained = argparse.ArgumentParser(add_help=False, parents=[device])
    trained.add_argument("checkpoint", help="a folder, or org/name on the Hub")
    as_json = argparse.ArgumentParser(add_help=False)
    as_json.add_argument("--json", action="store_true", help="print JSON")
    live = argparse.ArgumentParser(add_help=False, parents=[trained])
    live.add_argument("--top_k", type=int, default=5, help="items in each turn (default: 5)")
    hub = argparse.ArgumentParser(add_help=False)
    hub.add_argument("--hub_model_id", help="the repository on the Hub, as org/name")
    visibility = hub.add_mutually_exclusive_group()
    for flag, private, usual in (("private", True, "your own data"), ("public", False, "a public benchmark")):
        about = f"make a new repository {flag} (the default for a model of {usual})"
        visibility.add_argument(f"--{flag}", dest="private", action="store_const", const=private, help=about)

    train = choices.add_parser("train", parents=[data, device, hub], help="train a checkpoint")
    train.set_defaults(run=commands.run_train)
    recipes = f"{', '.join(recipe_names())}, or a TOML file (default: {DEFAULT_RECIPE})"
    train.add_argument("--recipe", help=recipes)
    train.add_argument("--init_from", metavar="CHECKPOINT", help="start from this checkpoint, and take its sizes")
    train.add_argument("--output_dir", type=Path, help="where the checkpoint goes (default: runs/RECIPE-DATASET)")
    train.add_argument("--overwrite", action="store_true", help="write into an output folder that is not empty")
    train.add_argument("--resume", action="store_true", help="go on with the run in the output folder, if there is one")
    train.add_argument("--push_to_hub", action="store_true", help="upload the checkpoint to --hub_model_id")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument(
        "--threads", type=int, help="threads for each process (default: OMP_NUM_THREADS, or its share of the cores)"
    )
    titles = {Recipe: "settings, each replacing the recipe's"}
    titles |= {recipe: f"settings of the {model} model" for model, recipe in MODELS.items()}
    added: set[str] = set()
    for recipe, title in titles.items():
        group = train.add_argument_group(title)
        for setting in (setting for setting in fields(recipe) if setting.name not in added):
            added.add(setting.name)
            kind = {"action": argparse.BooleanOptionalAction} if setting.type is bool else {"type": setting.type}
            group.add_argument(f"--{setting.name}", help=setting.metadata["about"], **kind)

    evaluate = choices.add_parser(
        "evaluate", parents=[data, device, as_json], help="score a checkpoint, or ranked lists, beside the baselines"
    )
    evaluate.set_defaults(run=commands.run_evaluate)
    evaluate.add_argument("checkpoint", nargs="?", help="a folder, or org/name on the Hub")
    evaluate.add_argument("--requests", type=Path, metavar="FILE", help="your own requests, each with its relevant ids")
    evaluate.add_argument("--rankings", type=Path, metavar="FILE", help="another system's ranked lists, as JSON lines")
    evaluate.add_argument("--cases", action="store_true", help="print the contexts that such a file must answer")
    evaluate.add_argument("--protocol", choices=PROTOCOLS, default="standard")
    evaluate.add_argument("--against", metavar="CHECKPOINT", help="test the gap to this one too, shown as `other`")
    evaluate.add_argument("--split", choices=("validation", "test"), default="test")

    study = choices.add_parser(
        "reproduce", parents=[data, device], help="run the paper's whole study, and write a report"
    )
    study.set_defaults(run=commands.run_reproduce)
    study.add_argument("--output_dir", type=Path, help="for the report and the runs (default: runs/study-DATASET)")
    study.add_argument("--quick", action="store_true", help="one seed and one epoch, to check that all of it works")
    study.add_argument("--text", action="store_true", help="add tscrkg-plus-text, which downloads a sentence encoder")
    study.add_argument("--workers", type=int, help="runs at a time (default: as the cores and the memory allow)")
    study.add_argument("--estimate", action="store_true", help="stop after estimating the time")

    check = choices.add_parser("check-data", parents=[data, as_json], help="show what is understood of a corpus")
    check.set_defaults(run=commands.run_check_data)

    recommend = choices.add_parser("recommend", parents=[trained, as_json], help="recommend items for a sentence")
    recommend.set_defaults(run=commands.run_recommend)
    recommend.add_argument("text", help="what the user says")
    recommend.add_argument("--top_k", type=int, default=10, help="how many items (default: 10)")

    choices.add_parser("chat", parents=[live], help="chat in the terminal").set_defaults(run=commands.run_chat)

    serve = choices.add_parser("serve", parents=[live], help="run a JSON API and a chat page")
    serve.set_defaults(run=commands.run_serve)
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes any free port")
    serve.add_argument(
        "--allow_origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may call the API, such as https://shop.example; may be repeated (default: none)",
    )
    serve.add_argument(
        "--token_file",
        type=Path,
        metavar="FILE",
        help="holds the token that lets clients change the catalogue (default: TSCR_TOKEN; with neither, none may)",
    )

    update = choices.add_parser("update", parents=[device], help="add, change and withdraw items by a newer export")
    update.set_defaults(run=commands.run_update)
    update.add_argument("checkpoint", help="a checkpoint's folder")
    update.add_argument("export", type=Path, help="the whole catalogue, as a file or in a folder")
    update.add_argument("--columns", help="what your columns hold, where that differs from training")
    update.add_argument("--new_columns", action="store_true", help="add columns that training may have ignored")
    update.add_argument("--dry_run", "--dry-run", action="store_true", help="print the changes, and save nothing")
    update.add_argument("--all", action="store_true", help="list every item that changes, and not only the first")
    update.add_argument("-y", "--yes", action="store_true", help="do not ask before withdrawing much of the catalogue")

    mcp = choices.add_parser("mcp", parents=[trained], help="let a language model search the catalogue, over MCP")
    mcp.set_defaults(run=commands.run_mcp)

    publish = choices.add_parser("publish", parents=[hub], help="upload a checkpoint to the Hub in one commit")
    publish.set_defaults(run=commands.run_publish)
    publish.add_argument("checkpoint", type=Path, help="a checkpoint's folder")
    publish.add_argument("repo_id", nargs="?", help="the repository, as org/name")
    return parser
