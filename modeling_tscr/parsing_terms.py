"""Terms: the words of a request or of an item, in the form in which the two are compared."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .parsing_word_cache import WordCache
from .parsing_words import MARKS, UNSPACED, WORD, fold

KIND = "="
"""Starts the term for what a thing is, as against the words that its title has."""

_RUNS = re.compile(r"\d+|\D+")
_HYPHENATED = re.compile(r"\b([^\W\d_]++)-([^\W\d_]+)")
_PHRASE_END = re.compile(r"[,(:;]| [-–—] ")


class Terms:
    """Applies the facts of `datasets_scripts/lexicon/requests.toml`."""

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self.facts, self.function = facts, frozenset(facts["function"].split())
        self.stem = WordCache(self._stem).__getitem__

    def _stem(self, word: str) -> str:
        for step in self.facts["endings"]:
            if pair := next((x for x in step["pairs"] if word[step["least"] :].endswith(x[0])), None):
                word = word.removesuffix(pair[0]) + pair[1]
        return word

    def at(self, words: Sequence[str], place: int) -> Iterator[str]:
        """The terms of one of some folded words. Its join with the next makes "Pixel 8" and "Pixel8" meet."""
        word, following = words[place], words[place + 1] if place + 1 < len(words) else "."
        yield self.stem(word)
        if not word.isalpha() and not word.isdigit():
            yield from (run for run in _RUNS.findall(word) if len(run) > 1)
        is_code = following not in MARKS and not (word.isalpha() and following.isalpha())
        if is_code or (UNSPACED.match(word) and UNSPACED.match(following)):
            yield word + following

    def of(self, text: str, is_literal: bool = True) -> dict[str, bool]:
        """The terms of an item's text, each with whether the item has that thing. "Nut free" has no nuts.

        Args:
            is_literal: "No collar" means that the item has none, which is not so in the plot of a story.
        """
        words = list(map(fold, WORD.findall(text)))
        found = {self.stem(fold(first) + fold(second)): True for first, second in _HYPHENATED.findall(text)}
        for place, word in enumerate(words):
            if word not in self.function or UNSPACED.match(word):
                is_denied = is_literal and place > 0 and words[place - 1] in self.facts["lacking_next"]
                found |= dict.fromkeys(self.at(words, place), not (is_denied or self.is_lacking(words, place)))
        return found

    def is_lacking(self, words: Sequence[str], place: int) -> bool:
        return place + 1 < len(words) and words[place + 1] in self.facts["lacking_last"]

    def kind_of(self, title: str) -> tuple[str, list[str]]:
        """What a title says that a thing is, and the other things that it only names.

        A "sofa cover" and a "cover for 3-seat sofa" are each a cover. A "sofa with cover" is a sofa.
        """
        phrases: list[list[str]] = [[]]
        for word in map(fold, WORD.findall(_PHRASE_END.split(title, maxsplit=1)[0])):
            if word in self.facts["modifiers"] and phrases[0]:
                break
            if word in self.facts["purposes"] or word == "of":
                phrases.append([])
            elif word.isalpha() and len(word) > 2:
                phrases[-1].append(self.stem(word))
        *others, kind = phrases[0] or [""]
        return kind, [*others[-1:], *(phrase[-1] for phrase in phrases[1:] if phrase)]
