"""Writes and opens a checkpoint folder: weights, tokenizer, code, card, and the record of the run."""

import json
import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from modeling_tscr import TASK, RecommendationPipeline, TSCRTokenizer

from .cards import pointed_at, write_card


def check_output_dir(folder: Path, overwrite: bool) -> None:
    """Refuse, before any training, a folder that cannot be written or that holds something."""
    if folder.is_dir() and any(folder.iterdir()) and not overwrite:
        raise ValueError(f"{folder} is not empty. Choose another --output_dir, or pass --overwrite.")
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ValueError(f"Cannot write to {folder} ({error.strerror}). Choose another --output_dir.") from None


def save_checkpoint(model: PreTrainedModel, tokenizer: TSCRTokenizer, run: dict[str, Any], folder: Path) -> None:
    """Write every file before moving any into place. Files of other names in `folder` are left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as scratch:
        model.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        save_run(run, tokenizer, Path(scratch), folder)
        for file in list(Path(scratch).iterdir()):
            file.replace(folder / file.name)


def save_run(run: dict[str, Any], tokenizer: TSCRTokenizer, folder: Path, home: Path) -> None:
    """Write a run's record and card. The card loads `home`, by its name alone if the path is this machine's own."""
    name = home.name if home.is_absolute() else home.as_posix()
    (folder / "run.json").write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")
    (folder / "README.md").write_text(write_card(tokenizer, run, name), encoding="utf-8")


def read_run(folder: Path) -> dict[str, Any]:
    """Empty where a checkpoint has no record, as after `save_pretrained`."""
    return json.loads((folder / "run.json").read_bytes()) if (folder / "run.json").is_file() else {}


def copy_checkpoint(recommend: RecommendationPipeline, source: Path, folder: Path, name: str) -> None:
    """Save what was loaded from `source` with the installed code. Its card keeps any edits, and loads `name`."""
    run, card = read_run(source), source / "README.md"
    save_checkpoint(recommend.model, recommend.tokenizer, run, folder)
    text = card.read_text(encoding="utf-8-sig") if card.is_file() else write_card(recommend.tokenizer, run, name)
    (folder / "README.md").write_text(pointed_at(text, name), encoding="utf-8")


def load_pipeline(checkpoint: str) -> RecommendationPipeline:
    """Open a folder or Hub repository with the installed code. The checkpoint's own code is never run."""
    folder = Path(checkpoint)
    could_be_on_hub = checkpoint.count("/") == 1 and not folder.is_absolute() and not folder.parent.exists()
    if not (folder / "config.json").is_file() and not could_be_on_hub:
        raise ValueError(f"{checkpoint} is not a checkpoint. Pass a training run's --output_dir, or a Hub org/name.")
    model = AutoModel.from_pretrained(checkpoint, trust_remote_code=False, use_safetensors=True)
    if not hasattr(model.config, "vocabulary_hash"):
        raise ValueError(f"{checkpoint} holds a {model.config.model_type} model, not a TSCR one.")
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    return RecommendationPipeline(model=model, tokenizer=tokenizer, task=TASK)
