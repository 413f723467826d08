"""Reads a column's name: its words, the roles that it has, and perhaps a unit."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .catalogue_amounts import UNITS, is_currency
from .catalogue_columns import Column, ColumnType, is_price_name
from .catalogue_roles import POPULARITY, RATING
from .parsing_words import UNSPACED, fold

_PART = re.compile(r"[^\W_]+|[$€£¥%]")
_LEAST_LETTERS = 3
_LEAST_TO_MATCH_INSIDE = 4
# Words that end many others by chance: "protein" is no "prote" in inches.
_COMMON_ENDINGS = ("in", "age", "old", "no", "to", "is", "rs", "sr", "ft")


class Naming(NamedTuple):
    """What a column's name says: its own words, the roles that it has, and perhaps a unit."""

    words: list[str]
    roles: list[str]
    unit: str


class Namer:
    """Applies the `limits` of the files in `datasets_scripts/lexicon/words`.

    Attributes:
        units: The unit that each word stands for.
    """

    def __init__(self, facts: Mapping[str, Any]) -> None:
        self.roles, words = facts.get("roles", {}), facts.get("words", {})
        self._silent, self._per = frozenset(words.get("in_name", ())), frozenset(words.get("per", ()))
        self.units = {word: unit for unit, some in facts.get("units", {}).items() for word in some}
        self.units |= {f"{word}s": unit for word, unit in self.units.items()} | {
            x: x for x in (*UNITS, *facts.get("units", ()))
        }
        self.units |= dict.fromkeys(words.get("percent", ()), "%")
        named = (word for role in self.roles.values() for key in ("columns", "names") for word in role.get(key, ()))
        self._parts = {
            x
            for x in (*self._silent, *self._per, *words.get("least", ()), *words.get("most", ()), *self.units, *named)
            if len(x) > 1 or not x.isascii()
        }
        self._known: dict[tuple[str, Column | None], Naming] = {}

    def naming(self, name: str, column: Column | None) -> Naming:
        """That of a column, or with None that of a relation."""
        if (name, column) not in self._known:
            self._known[name, column] = self._naming(name, column)
        return self._known[name, column]

    def _naming(self, column: str, kind: Column | None) -> Naming:
        parts = list(map(fold, _PART.findall(column)))
        if len(parts) == 1 or UNSPACED.search(column) or (len(parts) == 2 and "(" in column):
            parts = [piece for part in parts for piece in self._split(part)]
        is_number = kind is not None and kind.type == ColumnType.NUMBER
        unit = self.units.get(parts[-1], "") if is_number and len(parts) > 1 else ""
        own = parts[: len(parts) - bool(unit)]
        own = own[: next((place for place, part in enumerate(own) if place and part in self._per), None)]
        whole = "_".join(own)
        is_count = bool(POPULARITY.fullmatch(column))
        roles = ["price"] * is_price_name(column) + ["popularity"] * is_count
        roles += ["rating"] * bool(RATING.fullmatch(column) and not is_count)
        for role, facts in self.roles.items():
            if any(
                x in (*own, unit) or f"{x}s" in own or (_is_telling(x) and x in whole) for x in facts.get("columns", ())
            ):
                roles.append(role)
        if not roles and kind and is_number and is_currency(unit or kind.unit):
            roles = ["price"]
        return Naming([part for part in own if part not in self._silent], list(dict.fromkeys(roles)), unit)

    def _split(self, word: str, is_first: bool = True) -> Iterator[str]:
        """The parts of a name that is written as one word, such as "pricepernight", as far as they are known."""
        least = 1 if UNSPACED.search(word) else _LEAST_LETTERS
        if word not in self._parts and word.removesuffix("s") not in self._parts:
            if cut := next((n for n in range(1, len(word)) if {word[:n], word[n:]} <= self._parts), None):
                yield from (word[:cut], word[cut:])
                return
            for size in range(min(len(word) - least, 12), 0, -1):
                if word[:size] in self._parts and (
                    size > 2 or least == 1 or word[:size] == ("is" if is_first else "to")
                ):
                    yield from (word[:size], *self._split(word[size:], is_first=False))
                    return
                if word[-size:] in self._parts and word[-size:] not in _COMMON_ENDINGS:
                    yield from (*self._split(word[:-size], is_first), word[-size:])
                    return
        yield word


def _is_telling(word: str) -> bool:
    return len(word) > _LEAST_TO_MATCH_INSIDE or not word.isascii()
