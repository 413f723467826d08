"""What each `tscr` command does. Each returns its standard output, and heavy imports wait until it runs."""

import argparse
import json
import sys
from collections import Counter
from contextlib import nullcontext, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

from tscr.api import choose_recipe, evaluate
from tscr.models import MODELS
from tscr.models.cloze.rgcn_support import check_rgcn
from tscr.recipes import DEFAULT_RECIPE
from tscr.reports import (
    format_recommendations,
    format_requests,
    format_results,
    format_run,
    format_summary,
    format_understood,
    printable,
    quieten_loading,
    show,
)
from tscr.serving.origins import read_origin
from tscr.serving.tokens import read_token
from tscr.training.threads import allowed_threads


def run_train(args: argparse.Namespace) -> str:
    given = {setting.name: getattr(args, setting.name) for recipe in MODELS.values() for setting in fields(recipe)}
    if args.push_to_hub != bool(args.hub_model_id) or (args.private is not None and not args.push_to_hub):
        raise ValueError("To upload the checkpoint, pass both --push_to_hub and --hub_model_id org/name.")
    if args.init_from:
        quieten_loading()
    recipe, old = choose_recipe(args.recipe, args.init_from, {name: x for name, x in given.items() if x is not None})

    name = args.dataset or (args.data_dir.resolve().name if args.data_dir else "sample")
    output_dir = args.output_dir or Path(
        "runs", f"{Path(args.recipe or ('continued' if old else DEFAULT_RECIPE)).stem}-{name}"
    )

    from tscr.checkpoints.output import Output

    output = Output(output_dir, args.overwrite, args.resume)
    output.check()

    from modeling_tscr.checkpoint_privacy import must_be_private
    from modeling_tscr.checkpoint_uploading import open_repository
    from tscr.checkpoints.folder import COLUMNS, save_run
    from tscr.checkpoints.hub import publish
    from tscr.training.hardware import start_accelerator
    from tscr.training.run import data_privacy, run_training

    quieten_loading()
    accelerator = start_accelerator(args.threads, args.device)
    with accelerator.main_process_first():
        corpus = _corpus(args)
    pushes = args.push_to_hub and accelerator.is_main_process
    if pushes:
        open_repository(args.hub_model_id, must_be_private(data_privacy(corpus, old), args.private))
    try:
        trained = run_training(corpus, recipe, output, accelerator, args.seed, args.cache_dir, old)
    except KeyboardInterrupt, OSError:
        if output.unfinished and accelerator.is_main_process:
            print("\nThe run is saved up to its last whole epoch. Add --resume to go on.", file=sys.stderr)
        raise
    accelerator.end_training()
    if not accelerator.is_main_process:
        return ""
    if corpus.readings and COLUMNS not in trained.run:
        save_run(trained.run | {COLUMNS: args.columns or ""}, trained.tokenizer, output_dir, output_dir)
    show(f"{corpus.note if corpus.synthetic else format_run(trained.run)}\nCheckpoint: {output_dir}")
    return f"Published: {publish(output_dir, args.hub_model_id, args.private)}" if pushes else ""


def run_evaluate(args: argparse.Namespace) -> str:
    if args.cases == bool(args.checkpoint or args.rankings) or (args.against and not args.checkpoint):
        raise ValueError(
            "Pass a CHECKPOINT, --rankings FILE or both, or else --cases alone. --against needs a CHECKPOINT."
        )

    if args.requests and (args.dataset or args.data_dir or args.rankings or not args.checkpoint):
        raise ValueError(
            "--requests is scored with a CHECKPOINT alone. Leave out --dataset, --data_dir and --rankings."
        )
    if args.cases:
        from tscr.evaluation.external import case_lines
        from tscr.evaluation.results import split_cases
        from tscr.training.context import linked

        corpus, tokenizer, _ = linked(_corpus(args), args.cache_dir)
        cases = split_cases(corpus, args.split, args.protocol, tokenizer)
        return "\n".join(case_lines(cases, corpus.dialogues[args.split]))
    model, other = (each and _load(each, args.device) for each in (args.checkpoint, args.against))
    if args.requests:
        result = evaluate(model, requests=args.requests, against=other)
        return json.dumps(result) if args.json else format_requests(result)
    options = {name: getattr(args, name) for name in ("split", "protocol", "rankings", "cache_dir")}
    result = evaluate(model, _corpus(args), against=other, **options)
    return json.dumps(result) if args.json else format_results([result], with_bands=True)


def run_reproduce(args: argparse.Namespace) -> str:
    check_rgcn()

    from tscr.study import reproduce

    quieten_loading()
    corpus = _corpus(args)
    if not corpus.dialogues:
        raise ValueError(f"{corpus.name} is a catalogue alone, and the study needs dialogues. Add some.")
    folder = args.output_dir or Path("runs", f"{'quick-' * args.quick}study-{corpus.name}")
    report = reproduce(corpus, folder, args.cache_dir, args.quick, args.text, args.workers, args.estimate, args.device)
    return f"Report: {report}" if report else ""


def run_check_data(args: argparse.Namespace) -> str:
    from datasets_scripts.summary import summarise_corpus

    unknown: Counter[str] = Counter()
    facts = summarise_corpus(_corpus(args, unknown), unknown)
    return json.dumps(facts) if args.json else format_summary(facts)


def run_recommend(args: argparse.Namespace) -> str:
    recommend = _load(args.checkpoint, args.device)
    recommendations = recommend(args.text, top_k=args.top_k)
    if args.json:
        return json.dumps(recommendations)
    understood = recommend.understand(args.text)
    print(printable(format_understood(recommend.tokenizer.mentions(args.text), understood)), file=sys.stderr)
    return format_recommendations(recommendations, understood)


def run_chat(args: argparse.Namespace) -> None:
    from .terminal import chat

    chat(_load(args.checkpoint, args.device), args.top_k)


def run_serve(args: argparse.Namespace) -> None:
    if not 0 <= args.port < 2**16:
        raise ValueError(f"--port must be between 0 and 65535, not {args.port}.")
    origins = [read_origin(each) for given in args.allow_origin for each in given.split(",")]
    token = read_token(args.token_file)

    from modeling_tscr.checkpoint_journal import open_journal
    from tscr.checkpoints.folder import changeable_folder
    from tscr.serving.server import create_app, serve
    from tscr.serving.writes import Writes

    folder = token and changeable_folder(args.checkpoint, "To serve it without writes, give no token.")
    with open_journal(folder) if folder else nullcontext() as journal:
        recommend = _load(args.checkpoint, args.device)
        recommend("Hello, a warm-up", top_k=args.top_k)
        writes = Writes(token, journal) if journal else None
        serve(create_app(recommend, args.top_k, origins, writes), args.host, args.port)


def run_update(args: argparse.Namespace) -> str:
    from .update import update

    _prepare_loading()
    return update(args)


def run_mcp(args: argparse.Namespace) -> None:
    from tscr.serving.mcp_server import create_server

    # Standard output is the protocol's alone.
    with redirect_stdout(sys.stderr):
        server = create_server(_load(args.checkpoint, args.device))
    server.run("stdio")


def run_publish(args: argparse.Namespace) -> str:
    from tscr.checkpoints.hub import publish

    if bool(args.repo_id) == bool(args.hub_model_id):
        raise ValueError("Name the repository once: tscr publish CHECKPOINT org/name")
    quieten_loading()
    return f"Published: {publish(args.checkpoint, args.repo_id or args.hub_model_id, args.private)}"


def _corpus(args: argparse.Namespace, unknown: Counter[str] | None = None) -> Any:
    from datasets_scripts import load_corpus

    return load_corpus(args.dataset, args.data_dir, args.cache_dir, args.roles, unknown, args.columns, args.events)


def _load(checkpoint: str, device: str | None) -> Any:
    from tscr.checkpoints.folder import load_pipeline

    _prepare_loading()
    return load_pipeline(checkpoint, device)


def _prepare_loading() -> None:
    import torch

    quieten_loading()
    torch.set_num_threads(allowed_threads())
