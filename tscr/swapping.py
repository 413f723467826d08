"""Replaces several files of a folder so that, killed at any moment, it holds all the old ones or all the new."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH = ".saving"


@contextmanager
def swapped_into(folder: Path, last: str) -> Iterator[Path]:
    """Gives an empty folder to write in, whose files then take their places in `folder`.

    For a moment each name is a link through `current`, so that one rename turns them all from old to new.
    Where a file system has no links the files are moved one by one, ending with `last`.
    """
    new = folder / SCRATCH / "new"
    settle(folder)
    new.mkdir(parents=True)
    try:
        yield new
        names = sorted((file.name for file in new.iterdir()), key=lambda name: name == last)
        for name in names:
            with (new / name).open("rb+") as stream:
                os.fsync(stream.fileno())
        try:
            _switch(folder, names)
        except OSError:
            for name in names:
                (new / name).replace(folder / name)
    finally:
        settle(folder)


def settle(folder: Path) -> None:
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
