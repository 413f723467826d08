"""What the catalogue says of one item, as edges and as words. Nothing is worked out before it is asked for."""

import re

import numpy as np

from .catalogue_amounts import is_currency
from .catalogue_columns import ColumnType
from .catalogue_facets import Facets
from .catalogue_roles import KINDS
from .parsing_words import split_qualifier

Edge = tuple[int, int, int]

WORDING = {
    "director": "directed by {}",
    "author": "written by {}",
    "authors": "written by {}",
    "starring": "stars {}",
    "star": "stars {}",
    "actor": "stars {}",
    "cast": "stars {}",
    "writer": "written by {}",
    "artist": "by {}",
    "designer": "designed by {}",
    "brand": "made by {}",
    "genre": "in the {} genre",
    "genres": "in the {} genre",
    "category": "listed under {}",
    "categories": "listed under {}",
    "tags": "listed under {}",
    "tag": "listed under {}",
    "type": "listed under {}",
    "country": "from {}",
    "name": "from the {} range",
    "series": "from the {} series",
    "feature": "marked as {}",
    "decade": "from the {}",
}
"""How a fact is said, by its relation. The best-known relations come first."""
_ORDER = {relation: place for place, relation in enumerate(WORDING)}
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_MOST_VALUES, _LONGEST_VALUE = 6, 80
LONGEST_TEXT, _LONGEST_ADDRESS = 300, 2000
_CAPITALS = {"gb", "tb", "mb", "mp"}


class Facts:
    """The facts of one catalogue."""

    def __init__(self, facets: Facets) -> None:
        self._facets, self._catalogue, self._graph = facets, facets.catalogue, facets.catalogue.graph
        self._edges: dict[int, dict[int, Edge]] = {}
        self.relations = [_CAMEL.sub(" ", relation).casefold() for relation in self._graph.relations]
        self._order = [_ORDER.get(relation, len(_ORDER)) for relation in self.relations]

    def edges(self, item: int) -> dict[int, Edge]:
        """For each node beside an item, the edge of the best-known relation that joins the two."""
        if (found := self._edges.get(item)) is None:
            own = self._graph.edges_from([item]).tolist()
            for other in set(self._graph.neighbours(item).tolist()).difference(tail for _, _, tail in own):
                theirs = self._graph.edges_from([other])
                own += theirs[theirs[:, 2] == item].tolist()
            found = {}
            for head, relation, tail in sorted(own, key=lambda edge: self._order[edge[1]]):
                if not self.relations[relation].isdigit():
                    found.setdefault(tail if head == item else head, (head, relation, tail))
            self._edges[item] = found
        return found

    def name(self, node: int) -> str:
        """An item's title on one line, or an entity's name without a note such as "(screenwriter)"."""
        name = " ".join(self._catalogue.names[node].split())
        bare, note = split_qualifier(name)
        name = name if self._catalogue.is_item(node) else shortened(name, _LONGEST_VALUE)
        return bare if note and not self._catalogue.is_item(node) and not note[0].isupper() and len(note) > 3 else name

    def fact(self, item: int, *others: int) -> str:
        """What joins an item to some nodes that it has by one relation: "stars Ann Lee and Bo Li"."""
        head, number, _ = self.edges(item)[others[0]]
        relation, names = self.relations[number], listed([*dict.fromkeys(map(self.name, others))])
        if head != item:
            return f"is the {relation} of {names}"
        said = WORDING.get(relation, f"its {relation} is {{}}").format(names)
        return f"{said}s" if " and " in names and said.endswith(" genre") else said

    def is_date(self, node: int) -> bool:
        """Whether a node is a year or a decade."""
        return self._catalogue.names[node].removesuffix("s").isdigit() and not self._catalogue.is_item(node)

    def phrase(self, item: int, column: str) -> str | None:
        """An item's value with what it is: "costs $5", "width 80 cm", "directed by Ann Lee"."""
        facets, value, label = self._facets, self.value(item, column), self.label(column)
        if value is None:
            return None
        if column in facets.measures:
            return f"{'costs' if label == 'price' else label} {value}"
        is_worded = column in facets.relations and not KINDS.search(label)
        return (WORDING.get(label, "") if is_worded else "").format(value) or f"{label}: {value}"

    def value(self, item: int, column: str) -> str | None:
        """An item's value in a column or by a relation, as a person would say it."""
        facets, value = self._facets, self._catalogue[item].fields.get(column)
        if (measure := facets.measures.get(column)) and self._type(column) != ColumnType.DATE:
            low, high = measure.lows[item], measure.highs[item]
            return None if np.isnan(low) else " to ".join(self.amount(x, column) for x in dict.fromkeys([low, high]))
        if column in facets.flags:
            return (
                " or ".join(x for x, has in zip(("no", "yes"), facets.answers[column][:, item], strict=True) if has)
                or None
            )
        if column in self._graph.relations:
            own = self._graph.edges_from([item])
            nodes = own[own[:, 1] == self._graph.relations.index(column), 2].tolist()
            value = value or list(dict.fromkeys(map(self.name, nodes)))
        most = LONGEST_TEXT if self._type(column) == ColumnType.TEXT else _LONGEST_VALUE
        values = [_said(x, most) for x in (value if isinstance(value, list) else [value]) if x is not None]
        rest = [f"{len(values) - _MOST_VALUES} more"] if values[_MOST_VALUES:] else []
        return listed(values[:_MOST_VALUES] + rest) or None

    def amount(self, value: float, column: str) -> str:
        """A number with the unit of its column."""
        measure = self._facets.measures[column]
        is_money = column == self._facets.price or is_currency(measure.unit)
        digits = f"{value:,.2f}" if is_money and value % 1 else f"{value:,.15g}"
        return digits.replace(",", "") if measure.is_year else with_unit(digits, measure.unit)

    def label(self, column: str) -> str:
        return _CAMEL.sub(" ", self._facets.label(column)).casefold().removesuffix(" of title").rstrip("?")

    def _type(self, column: str) -> ColumnType | None:
        return found.type if (found := self._catalogue.columns.get(column)) else None


def _said(value: object, most: int) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return shortened(str(value), _LONGEST_ADDRESS if "://" in str(value) else most)


def with_unit(number: object, unit: str) -> str:
    """A number and its unit, as people write them.

    >>> with_unit(5, "$"), with_unit(5, "eur"), with_unit(5, "%"), with_unit(5, "")
    ('$5', '5 EUR', '5%', '5')
    """
    if is_currency(unit) and not unit.isalpha():
        return f"{unit}{number}"
    return f"{number}{' ' * (unit != '%')}{unit.upper() if is_currency(unit) or unit in _CAPITALS else unit}".strip()


def shortened(text: str, most: int) -> str:
    """A text on one line, cut after a word if it has more than `most` characters.

    >>> shortened("A  tall oak table", 12)
    'A tall oak…'
    """
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[:most].rpartition(' ')[0] or text[:most]}…"


def quoted(text: str) -> str:
    return f'"{shortened(text, _LONGEST_VALUE)}"'


def listed(words: list[str], joiner: str = "and") -> str:
    """Some words as they are listed in a sentence.

    >>> listed(["oak", "ash", "elm"], "or")
    'oak, ash or elm'
    """
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if words[1:] else "".join(words)
