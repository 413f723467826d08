"""Replaces several files of a folder so that, killed at any moment, it holds all the old ones or all the new."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .checkpoint_files import CONFIG, outdated

SCRATCH = ".saving"
"""How the name starts of whatever a killed swap has left."""

_held: set[Path] = set()


@contextmanager
def swapped_into(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to write in, whose files then take their places in `folder`, all with one mode.

    The files that they make `outdated` go in the same step. For a moment each name is a link through `current`, so that
    one rename turns them all. Where a file system has no links the files are moved one by one, the config last.
    """
    if folder.parent.name == SCRATCH:  # a part of a larger save
        yield folder
        return
    folder.mkdir(parents=True, exist_ok=True)
    new = folder / SCRATCH / "new"
    # A save waits for another save, which is short, but not for a server.
    with _locked(folder / f"{SCRATCH}.lock", waits=True), held(folder):
        try:
            new.mkdir(parents=True)
            yield new
            _commit(folder, new)
        finally:
            _settle(folder)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep every other process from writing to a checkpoint's folder, or refuse if one holds it already."""
    with ExitStack() as stack:
        if (place := folder.resolve()) not in _held:
            try:
                stack.enter_context(_locked(place / f"{SCRATCH}.held", waits=False))
            except Timeout:
                raise ValueError(
                    f"{folder} is being written by another process: a server with a token, `tscr update` or a "
                    "training run. Stop that one first, or work on a copy of the folder."
                ) from None
            _held.add(place)
            stack.callback(_held.discard, place)
        _settle(folder)
        yield


def tidy(folder: Path) -> None:
    """Clear away whatever a killed process has left, unless a live one holds the folder or it cannot be written."""
    if any(folder.glob(f"{SCRATCH}*")):
        with suppress(ValueError, OSError), _locked(folder / f"{SCRATCH}.lock", waits=True), held(folder):
            pass


@contextmanager
def _locked(file: Path, waits: bool) -> Iterator[None]:
    with FileLock(file, blocking=waits):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and its lock deletes it afterwards
                file.unlink()


def _commit(folder: Path, new: Path) -> None:
    names = sorted((file.name for file in new.iterdir()), key=lambda name: name == CONFIG)
    gone = sorted(outdated({file.name for file in folder.iterdir()}, set(names)))
    # An older checkpoint keeps the mode that its owner gave it, and a new one follows the umask.
    mode = stat.S_IMODE((folder / CONFIG if (folder / CONFIG).exists() else new).stat().st_mode) & 0o666
    for name in names:
        with (new / name).open("rb+") as stream:
            os.fsync(stream.fileno())
        with suppress(OSError):  # some mounts have no modes
            (new / name).chmod(mode)
    try:
        _switch(folder, [*gone, *names])
    except OSError:
        for name in names:
            (new / name).replace(folder / name)
        for name in gone:
            (folder / name).unlink()


def _switch(folder: Path, names: list[str]) -> None:
    scratch = folder / SCRATCH

    def point(link: Path, target: Path | str) -> None:
        (scratch / "link").symlink_to(target)
        (scratch / "link").replace(link)

    (scratch / "old").mkdir()
    for name in names:
        with suppress(FileNotFoundError):
            (scratch / "old" / name).hardlink_to((folder / name).resolve())
    point(scratch / "current", "old")
    for name in names:
        point(folder / name, Path(SCRATCH, "current", name))
    point(scratch / "current", "new")


def _settle(folder: Path) -> None:
    """Turn any links that a swap has left into the files that they stand for."""
    scratch = folder / SCRATCH
    if not scratch.exists():
        return
    for file in folder.iterdir():
        if file.is_symlink() and file.readlink() == Path(SCRATCH, "current", file.name):
            if file.exists():
                file.resolve().replace(file)
            else:
                file.unlink()
    shutil.rmtree(scratch)
