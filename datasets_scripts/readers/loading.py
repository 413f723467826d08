"""Chooses the reader for a dataset name and folder."""

import logging
from collections import Counter
from pathlib import Path

from huggingface_hub import cached_assets_path

from datasets_scripts.corpus import Corpus
from datasets_scripts.sample import read_sample

from . import inspired, redial, tg_redial
from .choices import Pairs
from .crslab import is_crslab, read_crslab
from .download import download
from .files import DataError
from .own_data import read_own_data
from .tables import SUFFIXES

logger = logging.getLogger(__name__)

_PUBLIC = {
    "redial": (redial, redial.read_redial),
    "tg-redial": (tg_redial, tg_redial.read_tg_redial),
    "inspired": (inspired, inspired.read_inspired),
}


def load_corpus(
    dataset: str | None = None,
    data_dir: str | Path | None = None,
    cache_dir: str | Path | None = None,
    roles: Pairs = None,
    unknown: Counter[str] | None = None,
    columns: Pairs = None,
    events: Pairs = None,
) -> Corpus:
    """Load a named dataset, or your own data.

    Args:
        dataset: `sample`, `redial`, `tg-redial` or `inspired`. Left out, `data_dir` holds your own data or a
            dataset of CRSLab's; with neither, it is the sample.
        data_dir: Local files, which are taken as they are, or one file of items. Without it, a dataset is downloaded.
        cache_dir: Where downloads are kept. By default, inside the Hugging Face cache.
        unknown: Where given, listed ids that the catalogue lacks are counted here, and not refused.
        roles, columns, events: What your own names for speakers, columns and events mean.
    """
    folder = None if data_dir is None else Path(data_dir).expanduser()
    if folder and not folder.is_dir() and (dataset or not folder.is_file() or folder.suffix.casefold() not in SUFFIXES):
        raise DataError(folder, None, "this is not a folder. Pass the folder that holds the data as --data_dir.")
    if folder and not dataset and not is_crslab(folder):
        return read_own_data(folder, roles, unknown, columns, events)
    if columns or events or (roles and (dataset or not folder)):
        option = "--columns" if columns else "--events" if events else "--roles"
        raise ValueError(f"{option} describes your own data. Pass it with --data_dir, and no --dataset.")
    if folder and not dataset:
        return read_crslab(folder, roles, unknown)
    if dataset in _PUBLIC:
        module, read = _PUBLIC[dataset]
        try:
            return read(folder or download(module.SOURCES, cache_folder(cache_dir) / dataset))
        except DataError as error:
            # What the error names is the folder when a file is missing from it.
            if not folder or error.source != folder or not (is_crslab(folder) or (folder / "items.csv").is_file()):
                raise
        logger.info("%s lacks some files of %s, so it is read as the corpus that it holds.", folder, dataset)
        return load_corpus(data_dir=folder, unknown=unknown)
    if dataset not in (None, "sample"):
        raise ValueError(f"Unknown dataset {dataset!r}. Use sample, {', '.join(_PUBLIC)}, or --data_dir alone.")
    if folder:
        raise ValueError("The sample is built in and takes no --data_dir. For your own data, leave out --dataset.")
    return read_sample()


def cache_folder(cache_dir: str | Path | None) -> Path:
    return cached_assets_path("tscr") if cache_dir is None else Path(cache_dir).expanduser()
