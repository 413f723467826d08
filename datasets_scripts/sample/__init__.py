"""The built-in sample: a model-written catalogue of 300 films, and synthetic dialogues about them.

It shows that training works without a download. Its dialogues follow a few rules, so accuracy on it means nothing.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from datasets_scripts.corpus import Corpus
from datasets_scripts.readers.own_data import read_own_data

from .dialogues import generate_dialogues

NOTE = "The sample is synthetic and its catalogue is model-written, so it supports no claim about accuracy."
_CREDITS = ("Dialogues and catalogue: the sample of the tscr package, Apache-2.0",)
_FOLDER = Path(__file__).parent


def write_sample(folder: str | Path, dialogues: int = 3000, seed: int = 0) -> Path:
    """Write the sample as an own-data folder: `items.csv` and `dialogues.jsonl`. Neither may exist yet."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "items.csv").open("xb") as items, (_FOLDER / "items.csv").open("rb") as source:
        shutil.copyfileobj(source, items)
    catalogue = read_own_data(_FOLDER / "items.csv").catalogue
    with (folder / "dialogues.jsonl").open("x", encoding="utf-8") as file:
        for dialogue in generate_dialogues(catalogue, dialogues, seed):
            print(json.dumps(dialogue, ensure_ascii=False), file=file)
    return folder


def read_sample() -> Corpus:
    with tempfile.TemporaryDirectory() as folder:
        return replace(read_own_data(write_sample(folder)), name="sample", note=NOTE, synthetic=True, credits=_CREDITS)
