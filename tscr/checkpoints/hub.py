"""Publishes a whole checkpoint, with its card and the record of its run."""

import logging
import shlex
import tempfile
from pathlib import Path

from huggingface_hub import HfApi

from modeling_tscr.checkpoint_privacy import must_be_private
from modeling_tscr.checkpoint_uploading import open_repository, upload

from .folder import copy_checkpoint, load_pipeline

logger = logging.getLogger(__name__)


def publish(checkpoint: Path, repo_id: str, private: bool | None = None) -> str:
    """Upload a checkpoint with the installed code, and give its address. No other file of its folder is sent.

    Args:
        private: Left out, a model of your own data is private and any other is public.
    """
    if not checkpoint.is_dir():
        raise ValueError(f"{checkpoint} is not a folder. Pass a training run's --output_dir.")
    recommend = load_pipeline(str(checkpoint), "cpu")
    is_private = must_be_private(recommend.data_privacy, private)
    repo_id = open_repository(repo_id, is_private)
    options = {None: [], True: ["--private"], False: ["--public"]}[private]
    retry = shlex.join(["tscr", "publish", str(checkpoint), repo_id, *options])
    with tempfile.TemporaryDirectory() as scratch:
        copy_checkpoint(recommend, checkpoint, Path(scratch), repo_id)
        upload(Path(scratch), repo_id, f"The checkpoint is safe. Send it with: {retry}")
    if is_private and private is None:
        logger.info("The repository is private, since the model was trained on your own data.")
    return f"{HfApi().endpoint}/{repo_id}"
