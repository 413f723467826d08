"""Cuts a message into pieces, and gives each its senses as a word of limits: from a language, or from the catalogue."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self

from .catalogue_amounts import FULL_WIDTH, MILLION, UNITS, Amount
from .catalogue_facets import Facets
from .catalogue_things import Things
from .parsing_lexicon import Lexicon
from .parsing_limits import BOUNDS, LEANINGS, ORDERS
from .parsing_pieces import Piece, Pieces, Senses
from .parsing_terms import Terms
from .parsing_thing_words import ThingWords
from .parsing_typos import Typos
from .parsing_word_cache import WordCache
from .parsing_words import UNSPACED, WORD, fold

_PLAIN_MARKS = FULL_WIDTH | {ord("\n"): ".", ord("…"): "."}
_PIECE = re.compile(
    r"(?<![\w'’])['’][0-9]{2}(?![0-9'’])"
    r"|(?:[0-9]{1,3}(?: [0-9]00\b){1,3}|[0-9]{1,15}+(?:[.,][0-9]{1,9}+){0,4}+|(?<![\w.])\.[0-9]{1,9}+)"
    rf"|(?:(?!\d|{UNSPACED.pattern})[^\W_])++|{UNSPACED.pattern}"
    r"|[<>]=|[-–—](?= ?[$€£¥]?\d)|(?<=\d)[\"”]|[^\w\s'’\"“”*–—-]"
)
_BY_COLUMN = (*BOUNDS, *ORDERS, *LEANINGS, "any")
# How much a word says that a column is meant: as a word of its own name, and as a word for its role.
_OWN, _BY_ROLE, _LESS_PLAIN = 4.0, 3.0, 0.01
_SHORTEST_TYPO = 5
_NEWEST_SHORT_YEAR = 40
# A word with one of these senses is also known with a slip in it.
_RESPELT = {*BOUNDS, "about", "between", "century", "by", "names", "units", "things", "flag", "scale"}
# A word with no other senses than these may also name a thing.
_BESIDE_THINGS = {"names", "counts", "highest", "orders_any", "flag"}
_TABLES = {"number": "numbers", "scale": "scales", "decade_of": "decades", "spelt": "spellings"}
_NOTHING: Senses = {}


class Vocabulary:
    """The senses of words for one catalogue.

    Each kind of `words` in the language files is a sense, whose value is True. These senses have other values:

    | Sense | Value |
    | --- | --- |
    | `digits`, `number`, `scale`, `decade_of` | The number |
    | `units` | The units that the word may stand for |
    | `names` | The columns that it names, each with how surely |
    | `by` | For each of its other senses, such as "<" or `lowest`, the columns that the sense is about |
    | `flag` | A column of yes or no, and whether the word says yes |
    | `things` | The kinds of thing that it stands for |
    | `counts` | It names a column, and can be counted: "one bedroom" |
    | `orders_any`, `compares_any` | It goes with whichever column is named beside it |
    | `plain` | It is a word of grammar, which describes nothing |
    """

    def __init__(self, facets: Facets, things: Things, terms: Terms, lexicon: Lexicon) -> None:
        facts, self._stem = lexicon.limits, terms.stem
        self._usual = {*lexicon.everyday, *lexicon.ordinary, *terms.function}
        self._hedges, self._denials = frozenset(facts["words"]["hedge"]), frozenset(facts["words"]["before_hedge"])
        self._senses: dict[str, dict[str, Any]] = defaultdict(dict)
        self._add_language(facts, terms)
        self._add_columns(facets)
        self._add_flags(facets, facts)
        self._thing_words = self._words_for_things(facts, lexicon, terms)
        self._yield_to_columns(facets, facts)
        self._senses = dict(self._senses)
        phrases = sorted(
            (phrase.split() for phrase in (*self._senses, *self._thing_words.groups) if " " in phrase), key=len
        )
        self._longest = {(words[0], stem): len(words) for words in phrases for stem in (words[1], self._stem(words[1]))}
        self._wording, self._things, self._words = facets.wording, things, WordCache[Senses]()

    def changed(self, facets: Facets, things: Things) -> Self | None:
        """The vocabulary of a changed catalogue, or None if that has other words for its columns."""
        if facets.wording != self._wording:
            return None
        new = copy(self)
        if things is not self._things:
            new._things, new._words = things, WordCache()
        return new

    def pieces(self, text: str) -> Pieces:
        """The longest phrase wins."""
        matches = list(_PIECE.finditer(text.replace("\n", ".") if text.isascii() else text.translate(_PLAIN_MARKS)))
        words = [word.lower() if (word := match[0]).isascii() else _folded(word) for match in matches]
        if not self._hedges.isdisjoint(words):
            kept = [n for n, x in enumerate(words) if not (n and x in self._hedges and words[n - 1] in self._denials)]
            matches, words = [matches[n] for n in kept], [words[n] for n in kept]
        found, place = [], 0
        while place < len(words):
            word, senses = words[place], None
            size = self._longest.get((word, self._stem(words[place + 1])), 1) if place + 1 < len(words) else 1
            while size > 1 and not (senses := self._find(" ".join(words[place : place + size]))):
                size -= 1
            if senses:
                word, size = " ".join(words[place : place + size]), min(size, len(words) - place)
            senses = senses or self._words.of(word, self._look_up)
            found.append(Piece(matches[place].start(), matches[place + size - 1].end(), word, senses))
            place += size
        return Pieces(found)

    def _find(self, phrase: str) -> Senses | None:
        """A noun or a unit is also known in the plural."""
        if (senses := self._get(phrase)) is None and (senses := self._get(self._stem(phrase))):
            # "Weighing" names the weight, but "covered" is no cover.
            kept = ("names", "flag", *(("counts", "units", "things") if phrase.endswith("s") else ()))
            return {sense: senses[sense] for sense in kept if sense in senses}
        return senses

    def _get(self, phrase: str) -> Senses | None:
        senses, more = self._senses.get(phrase), self._thing_words.senses(phrase, self._things)
        return {**(senses or {}), **more} if more else senses

    def _look_up(self, word: str) -> Senses:
        if word[0] in "'’":
            return {"digits": int(word[1:]) + (2000 if int(word[1:]) < _NEWEST_SHORT_YEAR else 1900)}
        if word[-1].isdigit() and word.isascii():
            # A price of 1.500 is in thousands, while a weight of 1.500 kg is not.
            amount = Amount(word.replace(" ", ""))
            if amount.is_ambiguous and word.endswith((".000", ".500")):
                return {"digits": amount.value(",")} | ({"measured": amount.value(".")} if word[1] == "." else {})
            return _NOTHING if (value := amount.value()) is None else {"digits": value}
        if senses := self._find(word):
            return senses
        if len(word) >= _SHORTEST_TYPO - 1 and word not in self._usual:
            near = (
                x for typos in (self._typos, self._things.typos) for x, rest in typos.near(word).items() if not rest
            )
            for meant in sorted(x for x in near if x[0] == word[0] and len(x) >= _SHORTEST_TYPO):
                if (senses := self._get(meant)) and any(map(senses.get, _RESPELT)):
                    return senses
        return _NOTHING

    @cached_property
    def _typos(self) -> Typos:
        words = (word for word, senses in self._senses.items() if any(map(senses.get, _RESPELT)))
        return Typos(word for word in (*words, *self._thing_words.groups) if len(word) >= _SHORTEST_TYPO)

    def _entries(self, phrases: Iterable[str], inflected: bool = False) -> Iterator[dict[str, Any]]:
        """The senses of some phrases, to add to. A noun is entered by its stem too."""
        return (self._senses[key] for phrase in phrases for key in self._keys(phrase, inflected))

    def _keys(self, phrase: str, inflected: bool) -> Iterable[str]:
        key = " ".join(_folded(piece) for piece in _PIECE.findall(phrase.translate(_PLAIN_MARKS))) or phrase
        return dict.fromkeys([key, self._stem(key) if inflected else key])

    def _add_language(self, facts: Mapping[str, Any], terms: Terms) -> None:
        for sense, phrases in (facts["words"] | {"plain": [*terms.function, *terms.facts["generic"]]}).items():
            for senses in self._entries(phrases):
                senses[sense] = True
        for sense, kinds in (("orders_any", ORDERS), ("compares_any", BOUNDS)):
            for senses in self._entries(phrase for kind in kinds for phrase in facts["words"][kind]):
                senses[sense] = True
        for sense, table in _TABLES.items():
            for phrase, value in facts[table].items():
                next(self._entries([phrase]))[sense] = value
        # "M" may be metres, minutes or millions, and the columns decide.
        units = [*((unit, [unit]) for unit in UNITS), *facts["units"].items(), ("min", ["m"]), (MILLION, ["m"])]
        for unit, phrases in units:
            for senses in self._entries(phrases, inflected=True):
                senses.setdefault("units", {})[unit] = None

    def _add_columns(self, facets: Facets) -> None:
        def name(phrases: Iterable[str], weights: Mapping[str, float]) -> None:
            for senses in self._entries(phrases, inflected=True):
                names = senses.setdefault("names", {})
                names |= {column: max(weight, names.get(column, 0)) for column, weight in weights.items()}

        for place, (role, facts) in enumerate(facets.roles.items()):
            columns = [column for column in facets.with_role(role) if column not in facets.flags]
            # A role with no column is still named, so that "no wider than 100" is never read as a price.
            name(facts.get("names", ()), {x: _BY_ROLE - _LESS_PLAIN * (place + n) for n, x in enumerate(columns)})
            for senses in self._entries(facts["names"] if role == "capacity" and columns else (), inflected=True):
                senses["counts"] = True
            for sense in _BY_COLUMN:
                for senses in self._entries(facts.get(sense, ())):
                    senses[sense] = True
                    own = [column for column in columns if column in facets.measures or sense == "any"]
                    senses.setdefault("by", {}).setdefault(sense, []).extend(own)
        for column, naming in facets.namings.items():
            words = [
                word for word in naming.words if self._senses.get(word, {}).keys().isdisjoint(("plain", "<=", ">="))
            ]
            if column not in facets.flags:
                # Of "price" and "old price", the shorter is what "price" names. A word that names another column by
                # its role, as "old" does the year, is left to that one.
                weight = {column: _OWN - _LESS_PLAIN * len(words)}
                shared = [word for word in words if column in (self._senses.get(word, {}).get("names") or [column])]
                name([*shared, " ".join(words), "".join(words)] if words else (), weight)
                for senses in self._entries(shared, inflected=True):
                    senses["counts"] = True
            if (measure := facets.measures.get(column)) and measure.unit:
                next(self._entries([measure.unit])).setdefault("units", {})[measure.unit] = None

    def _yield_to_columns(self, facets: Facets, facts: Mapping[str, Any]) -> None:
        """With a column of ages, "8 years old" is no date. With a column of watts, the "w" of "800w" is no number."""
        others = {column for column, measure in facets.measures.items() if not measure.is_year}
        units = {facets.measures[column].unit for column in others}
        years = self._entries(facts["words"]["years"])
        counted = [x for x in others if not {*facts["words"]["years"]}.isdisjoint(facets.namings[x].words)]
        for senses in years if counted or facets.with_role("age") else ():
            senses.pop("years", None)
            senses["names"] = senses.get("names", {}) | dict.fromkeys(counted, _OWN)
            senses["counts"] = True
        for senses in self._entries(facts["scales"].keys() & units):
            del senses["scale"]

    def _add_flags(self, facets: Facets, facts: Mapping[str, Any]) -> None:
        """A flag is named by its whole name, by a synonym, or by any telling word of the name."""
        for column in facets.flags:
            words = facets.namings[column].words
            if not words:
                continue
            phrases, lacks = (
                {" ".join(words), "".join(words), column.replace("_", " ")},
                words[-1] in facts["words"]["lacking"],
            )
            parts = words[:-1] if lacks else words
            if all("plain" not in self._senses.get(word, ()) for word in parts):
                telling = {x for x in parts if len(x) > 3 and not self._senses.get(x, {}).get("names")}
                # Chinese has no spaces, and the last two characters of a name stand for it.
                telling |= {word[-2:] for word in parts if UNSPACED.match(word)}
                phrases |= set() if lacks else telling
                for senses in self._entries(telling if lacks else (), inflected=True):
                    senses["flag"] = (column, False)  # "no gluten" asks for gluten_free
            stems = {self._stem(phrase.replace(" ", "")) for phrase in phrases}
            for group in facts["features"]:
                phrases.update(() if stems.isdisjoint(self._stem("".join(WORD.findall(x))) for x in group) else group)
            for senses in self._entries(phrases, inflected=True):
                senses["flag"] = (column, True)

    def _words_for_things(self, facts: Mapping[str, Any], lexicon: Lexicon, terms: Terms) -> ThingWords:
        meanings, groups = defaultdict[str, list[str]](list), defaultdict[str, list[list[str]]](list)
        for word, group in (*((x, some) for some in facts["things"] for x in some), *facts["broader"].items()):
            meanings[word] += group
        for phrase, group in meanings.items():
            for key in self._keys(phrase, inflected=True):
                groups[key].append(group)
        taken = {word for word, senses in self._senses.items() if not senses.keys() <= _BESIDE_THINGS}
        return ThingWords(dict(groups), taken, frozenset(lexicon.everyday), terms)


def _folded(piece: str) -> str:
    return piece.lower() if piece.isascii() or not piece.isalpha() else fold(piece)
