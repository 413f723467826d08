"""What others have published about a dataset, and which two cases the report shows."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets_scripts import Corpus
from tscr.evaluation.protocols import Case

_EXAMPLES = 2


def published(dataset: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8")).get(dataset, {})


def choose_examples(corpus: Corpus, cases: Sequence[Case]) -> list[Case]:
    """The paper's own, where the corpus has them. Else the first in two dialogues with a new target after an item."""
    ids, wanted = corpus.dialogues["test"]["id"][:], published(corpus.name).get("examples", [])
    at = {(ids[case.place.dialogue], case.place.message): case for case in cases}
    if found := [at[id_, message] for id_, message in wanted if (id_, message) in at]:
        return found
    first: dict[int, Case] = {}
    for case in sorted(cases, key=lambda case: (case.targets[0] in case.mentioned, not case.mentioned)):
        first.setdefault(case.place.dialogue, case)
    return list(first.values())[:_EXAMPLES]
