"""Fetches a corpus's files from pinned addresses, checks them, and keeps them in a cache."""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pooch

from .files import DataError

_TIMEOUT_SECONDS = 30


class Source(NamedTuple):
    """A file's address, and what `git hash-object` prints for it."""

    url: str
    git_blob_sha1: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def git_blob_sha1(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def download(sources: Sequence[Source], folder: Path) -> Path:
    """Make `folder` hold a verified copy of each source, fetching those that are missing or damaged."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        file = folder / source.name
        if file.is_file() and git_blob_sha1(file.read_bytes()) == source.git_blob_sha1:
            continue
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = Path(scratch, source.name)
            try:
                pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)(source.url, str(partial), None)
            except OSError as error:
                raise _failure(source, sources, str(error)) from None
            content = partial.read_bytes()
            if (received := git_blob_sha1(content)) != source.git_blob_sha1:
                raise _failure(
                    source,
                    sources,
                    f"{len(content):,} bytes came back, starting {content[:80]!r}, with git blob id {received} "
                    f"instead of {source.git_blob_sha1}",
                )
            partial.replace(file)
    return folder


def require(sources: Sequence[Source], folder: Path) -> None:
    for source in sources:
        if not (folder / source.name).is_file():
            raise DataError(folder, None, f"there is no {source.name}. Download it from {source.url}")


def _failure(source: Source, sources: Sequence[Source], cause: str) -> OSError:
    addresses = "".join(f"\n  {each.url}" for each in sources)
    return OSError(
        f"Could not download {source.url}: {cause}.\n"
        f"To supply the files by hand, save these in one folder and pass it as --data_dir:{addresses}"
    )
