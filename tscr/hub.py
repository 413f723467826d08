"""Publishes a whole checkpoint to the Hub in one commit."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import validate_repo_id

from .checkpoint import copy_checkpoint, load_pipeline

_CONFLICT = 409


def open_repository(repo_id: str, private: bool) -> str:
    """Check the name, the login and the right to write, and create the repository if need be. Gives its full name."""
    validate_repo_id(repo_id)
    if not get_token():
        raise ValueError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN to a write token.")
    api = HfApi()
    with _explained(f"Cannot write to {repo_id}", "Check the name, and that your token may write there."):
        try:
            return api.create_repo(repo_id, private=private or None).repo_id
        except HfHubHTTPError as error:
            if error.response.status_code not in (_CONFLICT, httpx2.codes.FORBIDDEN):
                raise
        repo_id = repo_id if "/" in repo_id else f"{api.whoami()['name']}/{repo_id}"
        if private and not api.model_info(repo_id).private:
            raise ValueError(f"{repo_id} exists and is public. Make it private on the Hub, or choose another name.")
        # This only asks how a file would be sent, which takes the right to write.
        api.preupload_lfs_files(repo_id, [CommitOperationAdd("config.json", b"{}")])
    return repo_id


def publish(checkpoint: Path, repo_id: str, private: bool = False, opened: bool = False) -> str:
    """Upload a checkpoint with the installed code, and give its address. No other file of its folder is sent.

    Args:
        opened: `open_repository` has given this `repo_id` already.
    """
    if not checkpoint.is_dir():
        raise ValueError(f"{checkpoint} is not a folder. Pass a training run's --output_dir.")
    recommend = load_pipeline(str(checkpoint))
    repo_id = repo_id if opened else open_repository(repo_id, private)
    retry = f"The checkpoint is safe. Send it with: tscr publish {checkpoint} {repo_id}{' --private' * private}"
    with tempfile.TemporaryDirectory() as scratch:
        copy_checkpoint(recommend, checkpoint, Path(scratch), repo_id)
        with _explained(f"The upload to {repo_id} failed", retry):
            api = HfApi()
            files = [CommitOperationAdd(file.name, file) for file in sorted(Path(scratch).iterdir())]
            api.create_commit(repo_id, files, commit_message="Upload the checkpoint")
    return f"{api.endpoint}/{repo_id}"


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (httpx2.HTTPError, OfflineModeIsEnabled, OSError, RuntimeError) as error:
        raise OSError(f"{what}: {error}\n{remedy}") from None
