"""A run's output folder: when it may be written, and the state inside it that lets a run go on."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from modeling_tscr.checkpoint_files import RUN, read_run
from modeling_tscr.checkpoint_swapping import SCRATCH, held, tidy
from tscr.training.progress import Progress, difference
from tscr.training.storage import make_private, write_json

_STATE = ".resume"
_IDENTITY = "identity.json"
_LOCK = "lock"


@dataclass(frozen=True)
class Output:
    """An `identity` is a run's `data` and `settings`, which `difference` compares."""

    folder: Path
    overwrite: bool = False
    resume: bool = False

    @property
    def unfinished(self) -> bool:
        """Whether the folder holds a run that has done an epoch and not ended."""
        return self._identity.exists() and any((self.folder / _STATE).glob("*.safetensors"))

    @property
    def _identity(self) -> Path:
        return self.folder / _STATE / _IDENTITY

    def check(self) -> None:
        """Refuse, before any work, a folder that cannot be written or that holds something."""
        folder = self.folder
        ours = self._identity.exists() or (folder / RUN).exists()
        if not self.overwrite and not (self.resume and ours):
            if self.unfinished:
                raise ValueError(
                    f"{folder} holds an unfinished run. Pass --resume to go on, or --overwrite to start again."
                )
            if folder.is_dir() and any(not file.name.startswith((_STATE, SCRATCH)) for file in folder.iterdir()):
                holds = "is not empty, and holds no run to resume" if self.resume else "is not empty"
                raise ValueError(f"{folder} {holds}. Choose another --output_dir, or pass --overwrite.")
        check_writable(folder)

    def finished(self, identity: dict[str, Any]) -> dict[str, Any] | None:
        """The record of this very run, if it is to be resumed and has already ended."""
        if not self.resume or self._identity.exists() or not (self.folder / RUN).exists():
            return None
        run = read_run(self.folder)
        changes = difference(run["identity"], identity) if "identity" in run else "it has no record of its data"
        if changes and not self.overwrite:
            raise self._refusal(changes)
        if not changes:
            shutil.rmtree(self.folder / _STATE, ignore_errors=True)
            tidy(self.folder)
        return None if changes else run

    @contextmanager
    def progress(self, identity: dict[str, Any], is_main_process: bool) -> Iterator[Progress]:
        """Hold the folder for one run. Its state is deleted when the run ends, or fails with nothing to keep."""
        state = self.folder / _STATE
        made = [path for path in state.absolute().parents if not path.exists()]
        if not is_main_process:
            yield Progress(state, writes=False)
            return
        make_private(state)
        try:
            lock = FileLock(state / _LOCK).acquire(blocking=False)
        except Timeout:
            raise ValueError(f"Another run is writing to {self.folder}. Choose another --output_dir.") from None
        ended = False
        try:
            with lock, held(self.folder):
                self.check()
                if self.resume and self._identity.exists():
                    if changes := difference(json.loads(self._identity.read_bytes()), identity):
                        raise self._refusal(changes)
                else:
                    self._identity.unlink(missing_ok=True)
                    for file in state.glob("*.safetensors"):
                        file.unlink()
                    write_json(self._identity, identity)
                yield Progress(state)
                ended = True
        finally:
            # After --overwrite, only the identity says that the files here are an older run's.
            if ended or not (self.unfinished or (self._identity.exists() and (self.folder / RUN).exists())):
                self._identity.unlink(missing_ok=True)
                shutil.rmtree(state, ignore_errors=True)
                with suppress(OSError):
                    for path in made:
                        path.rmdir()

    def _refusal(self, changes: str) -> ValueError:
        return ValueError(
            f"The run in {self.folder} cannot be resumed: {changes}. "
            "Use its data and options, or start again with --overwrite in place of --resume."
        )


def check_writable(folder: Path, remedy: str = "Choose another --output_dir.") -> None:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ValueError(f"Cannot write to {folder} ({error.strerror}). {remedy}") from None
