"""Finds the words that ask for an order, such as "cheapest", or lean one way, such as "cheap"."""

from collections import Counter
from collections.abc import Iterator

from .catalogue_facets import Facets
from .parsing_limits import BOUNDS, LEANINGS, ORDERS, Limit
from .parsing_pieces import Pieces
from .parsing_stance import negation_before

_NAME_REACH, _WORD_REACH, _DIRECTION_REACH, _ACCORDING_REACH = 3, 8, 5, 10


def orders(pieces: Pieces, facets: Facets) -> Iterator[tuple[Limit, range]]:
    """Each order or leaning, with its pieces."""
    done = 0
    for place in pieces.having(*ORDERS, *LEANINGS, "sort", "sort_verb"):
        if place >= done and (found := _order(pieces, place, facets)):
            done = max(place, found[1].stop if place in found[1] else 0)
            yield found


def _order(pieces: Pieces, place: int, facets: Facets) -> tuple[Limit, range] | None:
    senses = pieces[place].senses
    operator = next((x for x in (*ORDERS, *LEANINGS) if x in senses), "")
    step, names, own = -1 if "order_follows" in senses else 1, [], place
    # "Longest" is about the length, unless a name follows, as in "longest battery life".
    if pieces.has(place, "orders_any", "sort", "sort_verb"):
        names = _names(pieces, place + step, step) if "sort_verb" not in senses else []
        if (
            not names
            and operator
            and step > 0
            and not pieces.has(place, *BOUNDS)
            and pieces.has(place + 1, "end", "stop")
        ):  # "which scores highest?"
            names = _names(pieces, place - 1, -1)
        by = next((x for x in range(place, place + _ACCORDING_REACH) if pieces.has(x, "according_to")), None)
        if not names and by and (far := _names(pieces, by + 1, 1)):  # "the best film of 1994 by rating"
            names, own = far, far[0]
    if not (column := _column(pieces, names, facets)):
        column, names, own = next(iter(senses.get("by", {}).get(operator, ())), None), [], place
    places = range(min([own, *names]), max([own, *names]) + 1)
    if not column or _compares(pieces, places):
        return None
    if not operator:
        ahead = range(places.stop, places.stop + _DIRECTION_REACH)
        said = next((x for x in ahead if pieces.has(x, "ascending", "descending")), None)
        is_rising = pieces.has(said, "ascending") if said else facets.measures[column].plain == "<="
        operator, places = ORDERS[not is_rising], range(places.start, said + 1 if said else places.stop)
    elif negation_before(pieces, places.start) is not None:
        if operator != "high":
            return None
        operator = "low"  # "not too expensive"
    words = _described(pieces, places.stop) if operator in ORDERS else None
    return Limit(column, operator, words, pieces.span(places.start, places[-1])), places


def _names(pieces: Pieces, place: int, step: int) -> list[int]:
    """The names or units that come next, as in "highest imdb rating" and "fewest kilometres"."""
    found: list[int] = []
    for near in range(place, place + _NAME_REACH * step, step):
        is_name = pieces.senses(near).get("names") or (pieces.has(near, "units") and len(pieces[near].word) > 2)
        if is_name and not pieces.has(near, "things") and not (found and pieces.has(near, "plain")):
            found.append(near)
        elif found or not pieces.has(near, "filler", "in_name", "definite", "spent_on", "determiner"):
            break
    return found


def _column(pieces: Pieces, names: list[int], facets: Facets) -> str | None:
    weights: Counter[str] = Counter()
    for senses in map(pieces.senses, names):
        weights.update(senses.get("names", {}))
        weights.update(x for x, measure in facets.measures.items() if measure.unit in senses.get("units", ()))
    return next((column for column, _ in weights.most_common() if column in facets.measures), None)


def _compares(pieces: Pieces, places: range) -> bool:
    """Whether the words go with a number, as in "max price 500", "cheaper than 500" and "2010 or newer"."""
    if not pieces.any_has(places, *BOUNDS):
        return False
    ahead = range(places.stop, places.stop + _NAME_REACH + 1)
    after = next((x for x in ahead if not pieces.has(x, "plain", "units", "filler") or pieces.has(x, "one")), -1)
    after += pieces.at(after).word == ":"
    return pieces.has(after, "digits", "number", "one") or pieces.has(places.start - 1, "or", "and", "digits", "units")


def _described(pieces: Pieces, place: int) -> tuple[str, ...]:
    """Which items an order is about: "leather" in "cheapest leather sofa", or the words after "about"."""
    words, has_topic = [], False
    for near in range(place, min(len(pieces), place + _WORD_REACH)):
        senses = pieces[near].senses
        has_topic |= "topic" in senses
        is_small = "topic" in senses or (has_topic and "determiner" in senses) or (near == place and "plain" in senses)
        if not senses and pieces[near].word.isalpha():
            words.append(pieces[near].word)
        elif "things" in senses or not is_small:
            return tuple(words) if has_topic or "things" in senses else ()
    return tuple(words) if has_topic else ()
