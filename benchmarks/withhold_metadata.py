"""Copies ReDial's folder without the metadata of the films that no training dialogue mentions.

    python benchmarks/withhold_metadata.py DIR COPY

Among those films, only ones from the test split have an entry in id2info.json, which gives them away a little.
"""

import json
import shutil
import sys
from pathlib import Path

from datasets_scripts import load_corpus
from datasets_scripts.corpus import iter_dialogues


def main(source: Path, copy: Path) -> None:
    dialogues = load_corpus("redial", source).dialogues
    turns = (turn for split in ("train", "validation") for turns in iter_dialogues(dialogues[split]) for turn in turns)
    seen = {id_ for turn in turns for id_ in turn.labels or ()}
    copy.mkdir(parents=True)
    for file in source.iterdir():
        shutil.copyfile(file, copy / file.name)
    metadata = json.loads((source / "id2info.json").read_bytes())
    (copy / "id2info.json").write_text(json.dumps({id_: facts for id_, facts in metadata.items() if id_ in seen}))
    print(f"Withheld {len(metadata.keys() - seen)} of {len(metadata)} entries")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
