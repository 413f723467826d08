"""Reads each number of a message with the words around it: how it compares, and which columns are named beside it."""

from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from .catalogue_amounts import is_currency
from .catalogue_facets import Facets
from .parsing_amount_columns import AmountColumns, Comparison, Readings
from .parsing_figures import Figure, figures
from .parsing_judgements import Judgement, judgement_after
from .parsing_limits import BOUNDS, INCLUSIVE, LEAST_EVIDENCE, MOVES, ORDERS, UPPER_BOUNDS
from .parsing_pieces import Pieces
from .parsing_stance import negation_before

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_FOR_AGES = {"<": ">=", "<=": ">=", ">": "<=", ">=": "<="}
_LEAST_SUM, _MOST_COUNTED = 20, 10
_COMPARISON_REACH, _NAME_REACH, _THAN_THAT_REACH, _OR_REACH = 6, 8, 20, 4


class Phrase(NamedTuple):
    """An amount with all its words, from piece `first` up to `stop`.

    Attributes:
        number: The piece where the amount itself starts.
        names: The pieces that name its likeliest column.
        operator, readings, is_bare: As in `Amount`.
        is_judged, is_unclear: The words after it refuse it, or pass a judgement that cannot be read.
    """

    first: int
    stop: int
    number: int
    names: list[int]
    operator: str
    readings: Readings
    is_bare: bool
    is_negated: bool
    is_money: bool
    is_judged: bool
    is_unclear: bool

    @property
    def column(self) -> str | None:
        """The column that the message itself shows it to be about."""
        best = max(self.readings, key=self.readings.__getitem__, default=None)
        return best if best and self.readings[best][0] >= LEAST_EVIDENCE else None

    @property
    def is_compared(self) -> bool:
        return self.operator not in ("", "outside")


class _Tail(NamedTuple):
    """What follows a figure: where it stops, a comparison, and the names of columns."""

    stop: int
    comparison: Comparison
    names: list[int]


class AmountReader:
    def __init__(self, facets: Facets) -> None:
        self._columns = AmountColumns(facets)

    def phrases(self, pieces: Pieces, taken: Collection[int]) -> Iterator[Phrase]:
        """`taken` has the pieces that are part of an order, as "rated" is in "best rated under 500"."""
        found, last = list(figures(pieces)), None
        for figure, following in zip(found, [*(x.first for x in found[1:]), len(pieces)], strict=False):
            bound = min(last.stop if last else 0, figure.first)
            if phrase := self._phrase(pieces, figure, range(bound, following), taken, bool(last and last.is_negated)):
                yield (last := phrase)

    def _phrase(
        self, pieces: Pieces, figure: Figure, own: range, taken: Collection[int], was_negated: bool
    ) -> Phrase | None:
        """`own` has the pieces between the amounts on either side."""
        first, lead = _comparison_before(pieces, figure.first, own.start)
        tail = _tail(pieces, figure.stop, own.stop, lead.operator in BOUNDS)
        operator, columns = _settled(pieces, figure, lead, tail.comparison, own)
        if not _is_amount(pieces, figure, operator):
            return None
        negation, judgement = negation_before(pieces, first, own.start), judgement_after(pieces, tail.stop)
        # "Nothing over two hours or before 1990" denies both.
        is_listed = was_negated and pieces.has(own.start, "or") and first - own.start < _OR_REACH
        is_negated, is_judged = negation is not None or is_listed, judgement not in (None, Judgement.UNCLEAR)
        # Hardly anybody speaks ill of "under 500", so an unknown word after that is taken for praise.
        is_unclear = judgement == Judgement.UNCLEAR and (operator not in UPPER_BOUNDS or figure.could_be_year)
        is_money = any(map(is_currency, figure.units))
        if (
            not operator
            and not (figure.is_date or (figure.could_be_year and figure.low % 100))
            and (is_judged or (is_negated and is_money))
        ):
            operator, is_judged = ">" if judgement == Judgement.TOO_LITTLE else "<", True
        elif is_negated != is_judged and operator not in MOVES:
            operator = _OPPOSITE.get(operator, "outside")

        before = [place for place in _names_before(pieces, figure.first, own.start) if place not in taken]
        readings = self._columns.readings(pieces, figure, Comparison(operator, columns), before, tail.names)
        if figure.could_be_year and pieces.has(figure.first - 1, "month"):
            # Months are not read, and a bound with no column is reported as such.
            first, readings, operator = min(first, figure.first - 1), {}, ">="
        best = max(readings, key=readings.__getitem__, default="")
        names = [place for place in (*before, *tail.names) if best in pieces[place].senses["names"]]
        # A name that suits the next amount better is left to it: "under 500 width under 100".
        stop = next((x for x in tail.names if x not in names and pieces[x].senses["names"]), tail.stop)
        is_dated = figure.is_date or (figure.could_be_year and pieces.has(figure.first - 1, "in_year"))
        is_bare = not (figure.units or is_dated or names or columns)
        flags = (is_bare, is_negated, is_money, is_judged, is_unclear)
        return Phrase(first if negation is None else negation, stop, figure.first, names, operator, readings, *flags)


def _is_amount(pieces: Pieces, figure: Figure, operator: str) -> bool:
    """A year in brackets goes with a title, "a 4 year old" is a child, and "one" is mostly a pronoun."""
    if (
        pieces.at(figure.first - 1).word == "<"
        and figure.low == 3
        and pieces.is_joined(figure.first)
        and not figure.units
    ):
        return pieces.has(figure.stop, "names")  # a heart
    if figure.is_age:
        return operator in BOUNDS
    if not (operator or figure.units or figure.is_range) and 1 < figure.low <= _MOST_COUNTED:
        # "The two cheapest" and "the lightest three" count items.
        is_after = pieces.has(figure.first - 1, *ORDERS) and pieces.has(figure.stop, "end", "stop", "preposition")
        is_before = pieces.has(figure.stop, *ORDERS) and not pieces.has(figure.first - 1, "preposition", "names")
        if is_before or is_after:
            return False
    if figure.could_be_year and pieces.at(figure.first - 1).word == "(" and not figure.is_range:
        return False
    if pieces.has(figure.first, "one") and operator in ("", "+") and pieces.has(figure.stop, "<", ">", "more"):
        return False  # "not a dollar over 50"
    if figure.is_spelt and not figure.units and figure.high <= 1:
        return pieces.has(figure.stop, "counts")
    return True


def _bound_at(pieces: Pieces, place: int) -> Comparison:
    senses = pieces.senses(place)
    if senses.keys().isdisjoint(BOUNDS):
        return Comparison()
    operator = next(x for x in BOUNDS if x in senses)
    return Comparison(operator, None if "compares_any" in senses else senses.get("by", {}).get(operator))


def _comparison_before(pieces: Pieces, first: int, bound: int) -> tuple[int, Comparison]:
    """The comparison before an amount, and where it starts. In "at most about 500", the bound wins."""
    found = first, Comparison()
    for place in range(first - 1, max(bound, first - _COMPARISON_REACH) - 1, -1):
        if (comparison := _bound_at(pieces, place)).operator and not pieces.has(place, "follows", "moves"):
            return place, comparison
        if pieces.has(place, "about", "exactly"):
            operator = "about" if pieces.has(place, "about") else "exactly"
            found = found if found[1].operator else (place, Comparison(operator))
        elif pieces.has(place, "end", "stop", "negation", "and", "or", "things", "wanting"):
            # "No higher then 50" is a slip for "than".
            if pieces[place].word != ":" and not (pieces.has(place, "filler") and pieces.has(place - 1, *BOUNDS)):
                break
        elif not pieces.has(place, "plain", "names", "filler", "in_year", "verb", "same", "to"):
            break
    return found


def _tail(pieces: Pieces, stop: int, following: int, has_bound: bool) -> _Tail:
    comparison, names, place = Comparison(), list[int](), stop
    while place < min(following, stop + _NAME_REACH):
        senses = pieces[place].senses
        found, size = (Comparison(), 1) if comparison.operator else _comparison_at(pieces, place, following, has_bound)
        if found.operator:
            comparison = found
            names += [place] if "names" in senses and size == 1 else []
        elif "room" in senses and pieces.has(place - 1, "preposition", "definite"):
            pass  # "30 cm from the wall at most"
        elif "names" in senses and "things" not in senses and (senses["names"] or "plain" not in senses):
            names.append(place)
        elif not _is_link_in_tail(pieces, place, is_first=place == stop):
            break
        place += size
    return _Tail(place, comparison, names)


def _comparison_at(pieces: Pieces, place: int, following: int, has_bound: bool) -> tuple[Comparison, int]:
    """The comparison that follows an amount at some place, if one does, and how many pieces it has."""
    ahead = _bound_at(pieces, place + 1)
    if pieces.has(place, "or", "and") and ahead.operator and not _leads_to(pieces, place + 2, following):
        return ahead._replace(operator=INCLUSIVE.get(ahead.operator, ahead.operator)), 2
    if pieces[place].word == "," and pieces.has(place + 2, "end", "stop") and pieces.at(place + 2).word != ":":
        return _closing(pieces, place + 1), 2  # "two hours, tops"
    if pieces.has(place, "follows"):
        return _bound_at(pieces, place), 1
    if pieces.has(place, "onward") and pieces.has(place + 1, "end", "stop", "and"):
        return Comparison(">="), 1
    # In "under 500 max 100 cm", "max" belongs to the next amount.
    if has_bound and _leads_to(pieces, place + 1, following) and not pieces.is_joined(place):
        return Comparison(), 1
    return _closing(pieces, place), 1


def _closing(pieces: Pieces, place: int) -> Comparison:
    operators = (("or_less", "<="), ("or_more", ">="), ("or_so", "about"))
    return Comparison(next((operator for sense, operator in operators if pieces.has(place, sense)), ""))


def _is_link_in_tail(pieces: Pieces, place: int, is_first: bool) -> bool:
    """Whether a word only joins an amount to what follows, as in "16 GB of RAM" and "2024 model or later"."""
    if pieces.has(place, "units") and pieces.has(place - 1, "or_more"):
        return True
    if is_first and pieces.has(place, "filler") and pieces.has(place + 1, "or", "or_more", "or_less"):
        return True
    noun = place + 1 + pieces.has(place + 1, "definite")
    return pieces.has(place, "preposition", "definite") and pieces.has(noun, "names")


def _leads_to(pieces: Pieces, place: int, following: int) -> bool:
    """Whether only small words lie between a piece and the next amount."""
    if following == len(pieces) or following - place > 2:
        return False
    return all(pieces.has(x, "plain", "names") and not pieces.has(x, "and") for x in range(place, following))


def _settled(pieces: Pieces, figure: Figure, lead: Comparison, tail: Comparison, own: range) -> Comparison:
    """The comparison of a figure, from those on either side of it, or else from the pieces that are its `own`."""
    # The "over" of "it's over in an hour or less" compares nothing.
    is_weak = lead.operator in ("", "about") or (tail.operator in BOUNDS and lead.operator in INCLUSIVE)
    operator, columns = tail if tail.operator and is_weak else lead
    if figure.is_range and operator not in ("<", ">") and not tail.operator:
        operator = "between"
    if not operator and not figure.could_be_year:
        is_more = pieces.has(figure.first - 1, "raise_by") or pieces.has(figure.stop, "more")
        operator = "+" if is_more else "-" if pieces.has(figure.first - 1, "lower_by") else ""
    if figure.is_age and not columns:
        operator = _FOR_AGES.get(operator, operator)
    return Comparison(operator or ("" if figure.is_date else _implied(pieces, figure, own)), columns)


def _implied(pieces: Pieces, figure: Figure, own: range) -> str:
    """The comparison in "it is 45 cm, so nothing wider than that" and in "my wall is 2 m"."""
    for place in range(figure.stop, min(own.stop, figure.stop + _THAN_THAT_REACH)):
        is_last = not pieces.has(place + 1, "relative") or pieces.has(place + 2, "end", "stop")
        if pieces.has(place + 1, "than_that") and is_last and (operator := _bound_at(pieces, place).operator):
            return operator if negation_before(pieces, place, figure.stop) is None else _OPPOSITE[operator]
    near = (*_clause_before(pieces, figure.first, own.start), figure.stop, figure.stop + 1)
    is_measured = figure.units or (figure.low >= _LEAST_SUM and not figure.could_be_year)
    return "<=" if is_measured and pieces.any_has(near, "room") else ""


def _clause_before(pieces: Pieces, first: int, bound: int) -> Iterator[int]:
    """The pieces before one in its clause, nearest first. A colon ends none, as in "price: 500"."""
    places = range(first - 1, max(bound, first - _NAME_REACH) - 1, -1)
    return takewhile(
        lambda x: (
            pieces[x].word == ":" or pieces.has(x - 1, *BOUNDS) or not pieces.has(x, "end", "stop", "waives_next")
        ),
        places,
    )


def _names_before(pieces: Pieces, first: int, bound: int) -> Iterator[int]:
    return (x for x in _clause_before(pieces, first, bound) if pieces.has(x, "names") and not pieces.has(x, "things"))
