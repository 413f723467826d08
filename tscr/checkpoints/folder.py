"""Writes and opens a checkpoint folder: weights, tokenizer, code, card, and the record of the run."""

import json
from pathlib import Path
from typing import Any

from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from modeling_tscr import TASK, RecommendationPipeline, TSCRTokenizer
from modeling_tscr.checkpoint_files import CONFIG, RUN, read_run
from modeling_tscr.checkpoint_swapping import swapped_into

from .cards import pointed_at, write_card
from .devices import checked_device
from .output import Output, check_writable

COLUMNS = "columns"
"""The key under which the record of a run on the user's own files has its `--columns`."""


def save_checkpoint(model: PreTrainedModel, tokenizer: TSCRTokenizer, run: dict[str, Any], folder: Path) -> None:
    """An older checkpoint in `folder` stays whole until this one is. Files of other names are left alone."""
    with swapped_into(folder) as scratch:
        model.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        save_run(run, tokenizer, scratch, folder)


def save_run(run: dict[str, Any], tokenizer: TSCRTokenizer, folder: Path, home: Path) -> None:
    """Write a run's record and card. The card loads `home`, by its name alone if the path is this machine's own."""
    name = home.name if home.is_absolute() else home.as_posix()
    with swapped_into(folder) as scratch:
        (scratch / RUN).write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")
        (scratch / "README.md").write_text(write_card(tokenizer, run, name), encoding="utf-8")


def copy_checkpoint(recommend: RecommendationPipeline, source: Path, folder: Path, name: str) -> None:
    """Save what was loaded from `source` with the installed code. Its card keeps any edits, and loads `name`."""
    run, card = read_run(source), source / "README.md"
    save_checkpoint(recommend.model, recommend.tokenizer, run, folder)
    text = card.read_text(encoding="utf-8-sig") if card.is_file() else write_card(recommend.tokenizer, run, name)
    (folder / "README.md").write_text(pointed_at(text, name), encoding="utf-8")


def changeable_folder(checkpoint: str, remedy: str = "", is_written: bool = True) -> Path:
    """The folder of a checkpoint whose catalogue is to be changed."""
    if not (Path(checkpoint) / CONFIG).is_file():
        raise ValueError(
            f"{checkpoint} is not a checkpoint's folder, so changes cannot be kept there. If it is on the Hub, fetch "
            f"it first with `hf download NAME --local_dir FOLDER`. {remedy}".strip()
        )
    if is_written:
        check_writable(Path(checkpoint), f"Copy the checkpoint to a folder that may be written. {remedy}".strip())
    return Path(checkpoint)


def load_pipeline(checkpoint: str, device: str | None = None) -> RecommendationPipeline:
    """Open a folder or Hub repository with the installed code, on `device` or else the best one.

    Neither the checkpoint's own code nor a kernel from the Hub is run.
    """
    folder, wanted = Path(checkpoint), checked_device(device)
    could_be_on_hub = checkpoint.count("/") == 1 and not folder.is_absolute() and not folder.parent.exists()
    if not (folder / CONFIG).is_file() and Output(folder).unfinished:
        raise ValueError(f"{checkpoint} holds an unfinished run. Run its training command again with --resume.")
    if not (folder / CONFIG).is_file() and not could_be_on_hub:
        raise ValueError(f"{checkpoint} is not a checkpoint. Pass a training run's --output_dir, or a Hub org/name.")
    model, report = AutoModel.from_pretrained(
        checkpoint,
        trust_remote_code=False,
        use_safetensors=True,
        use_kernels=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    if not hasattr(model.config, "vocabulary_hash"):
        raise ValueError(f"{checkpoint} holds a {model.config.model_type} model, not a TSCR one.")
    if report["missing_keys"] or report["mismatched_keys"]:
        raise ValueError(
            f"{checkpoint}: model.safetensors and config.json do not belong together. "
            "Take all the files from one checkpoint."
        )
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    return RecommendationPipeline(model=model, tokenizer=tokenizer, task=TASK, device=wanted)
