"""The lexicon before any dialogue is read: the package's facts about languages, fitted to a graph's entities."""

import tomllib
from collections import Counter
from functools import reduce
from importlib.resources import files
from typing import Any

from modeling_tscr import Catalogue, Lexicon
from modeling_tscr.parsing_terms import Terms
from modeling_tscr.parsing_words import phrase_of

from .value_synonyms import value_synonyms


def starting_lexicon(catalogue: Catalogue) -> Lexicon:
    english, requests, words = _read("english.toml"), _read("requests.toml"), _words()
    own = value_synonyms(catalogue, words, english["alike"], Terms(requests), english["everyday"].split())
    return Lexicon(
        **{name: english[name] for name in ("articles", "parts", "alternatives", "subtitle_openers")},
        pronouns=english["pronouns"].split(),
        everyday=english["everyday"].split(),
        ordinary=sorted(_ordinary(words["limits"])),
        synonyms=own | _synonyms(english, catalogue),
        odds=_neighbour_odds(english["neighbours"]),
        cues=words["cues"],
        requests=requests,
        limits=words["limits"],
    )


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _words() -> dict[str, Any]:
    """The files of all the languages, as one."""
    names = sorted(file.name for file in files(__package__).joinpath("words").iterdir() if file.name.endswith(".toml"))
    return reduce(_merged, (_read(f"words/{name}") for name in names))


def _merged(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return first | {key: _merged(first[key], value) if key in first else value for key, value in second.items()}
    return first + second if isinstance(first, list) else second


def _ordinary(limits: dict[str, Any]) -> set[str]:
    """The words about columns. They are real words, so "priced" is no slip for "pricey", and "newest" no first name."""
    lists = (x for role in limits["roles"].values() for x in role.values() if isinstance(x, list))
    words = {word for phrases in lists for phrase in phrases for word in phrase_of(phrase).split() if word.isascii()}
    return words | {f"{word}s" for word in words}


def _neighbour_odds(groups: list[dict[str, Any]]) -> dict[str, float]:
    """Weights for the features of `modeling_tscr.parsing_title_odds`."""
    return {
        f"{prefix}{tag}{'2' if ' ' in words else ''} {words}": group["odds"]
        for group in groups
        for prefix in (("", "p") if group.get("pronouns") else ("",))
        for tag, side in (("<", "before"), (">", "after"))
        for words in group.get(side, ())
    }


def _synonyms(facts: dict[str, Any], catalogue: Catalogue) -> dict[str, list[str]]:
    links: Counter[str] = Counter()
    for node, count in Counter(catalogue.facts[:, ::2].ravel().tolist()).items():
        if not catalogue.is_item(node):
            links[phrase_of(catalogue.names[node])] += count
    synonyms: dict[str, list[str]] = {}
    for group in facts["alike"]:
        counts = {word: links[phrase_of(word)] for word in group}
        meaning = max(counts, key=counts.__getitem__)
        if counts[meaning]:
            # A word keeps a meaning of its own where the catalogue makes real use of it, and not for a stray edge.
            synonyms |= {word: [word if 10 * count > counts[meaning] else meaning] for word, count in counts.items()}
    for word, parts in facts["blends"].items():
        if all(part in synonyms for part in parts):
            synonyms[word] = [synonyms[part][0] for part in parts]
    return synonyms
