"""Finds the phrases that ask for a category in a roundabout way, such as "4 year old" for children's things."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .catalogue_names import NameResolver

_AGE = "#"


class Paraphrase(NamedTuple):
    """Some tokens, and the entities or else the words that they stand for. With neither, they say nothing."""

    tokens: range
    entities: tuple[int, ...]
    words: list[str]


class Paraphrases:
    """Applies the `paraphrases` of `datasets_scripts/lexicon/requests.toml`."""

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self._owners, self._ages = facts["owners"], {*facts["ages"], *map(str, range(1, len(facts["ages"]) + 1))}
        self._by_first_word = defaultdict(list)
        for group in facts["paraphrases"]:
            for words in map(str.split, group["phrases"]):
                self._by_first_word[words[0]].append((words, group))

    def find(self, tokens: list[str], names: NameResolver) -> Iterator[Paraphrase]:
        done = 0
        for place, token in enumerate(tokens):
            is_owned = place > 0 and (place == done or tokens[place - 1] in self._owners)
            for words, group in self._by_first_word.get(_AGE if token in self._ages else token, ()):
                stop = place + len(words)
                if place >= done and tokens[place + 1 : stop] == words[1:] and (is_owned or not group.get("owned")):
                    entities = next(
                        (name.entities for name in map(names.get, group["means"]) if name and name.entities), ()
                    )
                    if entities or "otherwise" in group:
                        yield Paraphrase(range(place, stop), entities, [] if entities else group["otherwise"])
                        done = stop
