"""Opens a repository on the Hub, and sends a folder to it in one commit."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import CommitInfo, CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import validate_repo_id

from .checkpoint_files import CONFIG, outdated

Token = str | bool | None


def open_repository(repo_id: str, private: bool, token: Token = None, proposes: bool = False) -> str:
    """Check the name, the login and the right to write, and create the repository if need be. Gives its full name.

    Args:
        proposes: The upload will be a pull request, which takes no right to write.
    """
    validate_repo_id(repo_id)
    if not isinstance(token, str) and not get_token():
        raise ValueError("You are not logged in to the Hub. Run `hf auth login`, or set HF_TOKEN to a write token.")
    api = HfApi(token=token)
    with _explained(f"Cannot write to {repo_id}", "Check the name, and that your token may write there."):
        try:
            return api.create_repo(repo_id, private=private or None).repo_id
        except HfHubHTTPError as error:
            if error.response.status_code not in (httpx2.codes.CONFLICT, httpx2.codes.FORBIDDEN):
                raise
            refusal = error
        repo_id = repo_id if "/" in repo_id else f"{api.whoami()['name']}/{repo_id}"
        if not api.repo_exists(repo_id):
            raise refusal
        is_exposed = private and not api.model_info(repo_id).private
        # This only asks how a file would be sent.
        api.preupload_lfs_files(repo_id, [CommitOperationAdd(CONFIG, b"{}")], create_pr=proposes)
    if is_exposed:
        raise ValueError(
            f"{repo_id} exists and is public. Make it private on the Hub, or choose another name. "
            "To publish openly, pass --public, or private=False in Python."
        )
    return repo_id


def upload(folder: Path, repo_id: str, remedy: str, token: Token = None, **commit: Any) -> CommitInfo:
    """Add the files of `folder`, and delete those that they make outdated. `commit` goes to `HfApi.create_commit`."""
    api, files, revision = HfApi(token=token), sorted(folder.iterdir()), commit.get("revision")
    with _explained(f"The upload to {repo_id} failed", remedy):
        if revision and not revision.startswith("refs/pr"):
            with suppress(HfHubHTTPError) if commit.get("create_pr") else nullcontext():
                api.create_branch(repo_id, branch=revision, exist_ok=True)
        gone = outdated(set(api.list_repo_files(repo_id, revision=revision)), {file.name for file in files})
        changes: list[CommitOperation] = [CommitOperationAdd(file.name, file) for file in files]
        changes += map(CommitOperationDelete, sorted(gone))
        commit["commit_message"] = commit.get("commit_message") or "Upload the checkpoint"
        return api.create_commit(repo_id, changes, **commit)


@contextmanager
def _explained(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (httpx2.HTTPError, OfflineModeIsEnabled, OSError, RuntimeError, ValueError) as error:
        responses = (getattr(each, "response", None) for each in (error, error.__cause__))
        said = next((response.text[:1000] for response in responses if response is not None), "")
        raise OSError(f"{what}: {error}\n{f'The Hub said: {said}\n' if said else ''}{remedy}") from None
