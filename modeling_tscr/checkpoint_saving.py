"""`save_pretrained` and `push_to_hub`, for the models, the tokenizers and the pipeline alike."""

import os
import tempfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers.utils.hub import create_and_tag_model_card

from .checkpoint_privacy import must_be_private
from .checkpoint_swapping import swapped_into
from .checkpoint_uploading import Token, open_repository, upload

_HUB_OPTIONS = ("private", "token", "commit_message", "create_pr")


class Saving:
    """Goes before a Transformers class among the bases, and makes its saves whole and its uploads private."""

    data_privacy: Any

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """Save as usual, but all or nothing: after a kill or a full disk, an older checkpoint is as it was."""
        folder = Path(save_directory)
        pushes, repo_id = kwargs.pop("push_to_hub", False), kwargs.pop("repo_id", None) or folder.name
        hub_options = {name: kwargs.pop(name) for name in _HUB_OPTIONS if name in kwargs}
        with swapped_into(folder) as scratch:
            try:
                written = self._write(scratch, *args, **kwargs)
            except SafetensorError as error:
                raise OSError(f"Cannot write the weights: {error}") from None
        if pushes:
            self.push_to_hub(repo_id, **hub_options)
        return written and tuple(str(folder / Path(file).name) for file in written)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: Token = None,
        tags: list[str] | str | None = None,
        max_shard_size: int | str | None = "50GB",
        **commit: Any,
    ) -> str:
        """Upload in one commit. What was trained on your own data stays private, unless `private` is False.

        Args:
            commit: `commit_message`, `commit_description`, `revision` and `create_pr`.
        """
        is_private = must_be_private(self.data_privacy, private)
        repo_id = open_repository(repo_id, is_private, token, proposes=bool(commit.get("create_pr")))
        tags = [*(getattr(self, "model_tags", None) or ()), *([tags] if isinstance(tags, str) else tags or ())]
        with tempfile.TemporaryDirectory() as scratch:
            self._write(Path(scratch), max_shard_size=max_shard_size)
            create_and_tag_model_card(repo_id, tags or None, token=token).save(Path(scratch, "README.md"))  # type: ignore[arg-type]
            return upload(Path(scratch), repo_id, "Nothing was changed there.", token, **commit)

    def _write(self, folder: Path, *args: Any, **kwargs: Any) -> Any:
        """What the Transformers class does to save."""
        return super().save_pretrained(folder, *args, **kwargs)  # type: ignore[misc]
