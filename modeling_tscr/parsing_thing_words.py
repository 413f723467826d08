"""Says which kinds of thing a word stands for in one shop."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from .catalogue_things import Thing, Things
from .parsing_pieces import Senses
from .parsing_terms import Terms


class ThingWords(NamedTuple):
    """What a language says of the words for things. A word is tried on a shop's `Things` when it is first met.

    Attributes:
        groups: For a phrase, each list of the phrases that it may stand for.
        taken: The words that mean something else, whatever the titles say.
    """

    groups: Mapping[str, Sequence[Sequence[str]]]
    taken: Collection[str]
    everyday: Collection[str]
    terms: Terms

    def senses(self, phrase: str, things: Things) -> Senses:
        kind = None if phrase in self.taken else self._kind(phrase, things)
        # "Daybed" is a "day-bed".
        thing = Thing(kind) if kind else things.hyphenated(phrase)
        found = self._meant(phrase, things) or (thing and (thing,))
        return ({"things": found} if found else {}) | ({"everyday": True} if kind and phrase in self.everyday else {})

    def _kind(self, word: str, things: Things) -> str | None:
        """The kind that has a word as its stem, or else as its name."""
        if word in things.members:
            return word
        stem = self.terms.stem(word)
        return stem if stem in things.members and things.name(Thing(stem)) == word else None

    def _meant(self, phrase: str, things: Things) -> tuple[Thing, ...]:
        for group in reversed(self.groups.get(phrase, ())):
            known = [thing for thing in map(things.of, group) if thing.head in things.members]
            if found := tuple(dict.fromkeys(thing for thing in known if things.items(thing))):
                return found
        return ()
