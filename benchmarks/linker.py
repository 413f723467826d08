"""Precision and recall of the linker's items, against a split's labels, with the linker fitted on `train`.

    python benchmarks/linker.py inspired --data_dir DIR --split test

Each message counts each item once. ReDial's markers are first replaced by their titles, in lower case and
with no year.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from datasets_scripts import fit_tokenizer, load_corpus
from datasets_scripts.corpus import iter_dialogues
from modeling_tscr.parsing_words import split_qualifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", choices=("redial", "inspired"))
    parser.add_argument("--data_dir", type=Path)
    parser.add_argument("--split", choices=("validation", "test"), default="validation")
    args = parser.parse_args()

    corpus = load_corpus(args.dataset, args.data_dir)
    tokenizer = fit_tokenizer(corpus)
    titles = {f"@{item.id}": split_qualifier(item.title)[0].lower() for item in corpus.catalogue}
    counts: Counter[str] = Counter()
    for turns in iter_dialogues(corpus.dialogues[args.split]):
        chat = [
            {"role": message.role, "content": re.sub(r"@\d+", lambda x: titles.get(x[0], x[0]), message.content)}
            for message, _ in turns
        ]
        linked = {(each.message, each.item_id) for each in tokenizer.mentions(chat) if each.item_id}
        labelled = {(index, id_) for index, turn in enumerate(turns) for id_ in turn.labels or ()}
        counts.update(linked=len(linked), labelled=len(labelled), both=len(linked & labelled))
    shares = {"precision": counts["both"] / counts["linked"], "recall": counts["both"] / counts["labelled"]}
    print(json.dumps({**counts, **shares}))


if __name__ == "__main__":
    main()
