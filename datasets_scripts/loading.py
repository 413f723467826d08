"""Chooses the reader for a dataset name and folder."""

from pathlib import Path

from huggingface_hub import cached_assets_path

from . import inspired, redial
from .corpus import Corpus
from .download import download
from .files import DataError
from .own_data import read_own_data
from .sample import read_sample


def load_corpus(
    dataset: str | None = None, data_dir: str | Path | None = None, cache_dir: str | Path | None = None
) -> Corpus:
    """Load a named dataset, or your own data.

    Args:
        dataset: `sample`, `redial` or `inspired`. Left out, it is the own data in `data_dir`, or else the sample.
        data_dir: Local files, which are taken as they are. Without it, the dataset is downloaded.
        cache_dir: Where downloads are kept. By default, inside the Hugging Face cache.
    """
    folder = None if data_dir is None else Path(data_dir).expanduser()
    if folder and not folder.is_dir():
        raise DataError(folder, None, "this is not a folder. Pass the folder that holds the data as --data_dir.")
    if dataset == "redial":
        return redial.read_redial(folder or download(redial.SOURCES, cache_folder(cache_dir) / "redial"))
    if dataset == "inspired":
        return inspired.read_inspired(folder or download(inspired.SOURCES, cache_folder(cache_dir) / "inspired"))
    if dataset not in (None, "sample"):
        raise ValueError(f"Unknown dataset {dataset!r}. Use sample, redial or inspired, or --data_dir alone.")
    if folder and dataset:
        raise ValueError("The sample is built in and takes no --data_dir. For your own data, leave out --dataset.")
    return read_own_data(folder) if folder else read_sample()


def cache_folder(cache_dir: str | Path | None) -> Path:
    return cached_assets_path("tscr") if cache_dir is None else Path(cache_dir).expanduser()
