"""Decides which of a message's amounts are meant as limits."""

from collections.abc import Iterator, Sequence

from .parsing_amounts import Phrase
from .parsing_limits import BOUNDS, LEAST_EVIDENCE, MOVES, UPPER_BOUNDS, Amount, Change, Placed
from .parsing_stance import Stance, Stances, negation_before


def stated_amounts(stances: Stances, phrases: Sequence[Phrase]) -> Iterator[Placed]:
    pieces, lenient = stances.pieces, stances.clauses_with("lenient", "allows")
    adding = stances.clauses_with("adds")
    for phrase in phrases:
        span, is_lenient = pieces.span(phrase.first, phrase.stop - 1), stances.clauses[phrase.number] in lenient
        if phrase.number in stances.waived:
            yield phrase.number, Change("drop", span, [phrase.column] if phrase.column else [])
            if phrase.operator == ">" and pieces.any_has(range(phrase.first - 4, phrase.first), "needless"):
                yield phrase.number, Amount(span, "<=", phrase.readings, is_explicit=True)  # "no need to go over 500"
        elif phrase.is_unclear and phrase.column and stances.is_request(phrase.number):
            yield phrase.number, Change("unread", span)
        elif not phrase.is_unclear and _is_meant(stances, phrase, is_lenient):
            is_explicit, is_alternative = phrase.operator in (*BOUNDS, "between"), pieces.has(phrase.first - 1, "or")
            is_alternative |= is_lenient and stances.clauses[phrase.number] in adding  # "2024 is fine too"
            flags = (is_explicit, phrase.is_bare, is_lenient, is_alternative, phrase.is_judged)
            yield phrase.number, Amount(span, phrase.operator, phrase.readings, *flags)


def _is_meant(stances: Stances, phrase: Phrase, is_lenient: bool) -> bool:
    pieces, operator, stance = stances.pieces, phrase.operator, stances.of[phrase.number]
    if pieces.any_has((phrase.first - 1, phrase.first - 2), "story"):
        return False  # "set in the 1920s"
    if "that_year" in pieces.present and not operator and not phrase.is_money:
        return True
    if stance == Stance.PERSONAL:
        # "My budget is 500", "we are 4 adults" and "I have 500" are about the item, and "I'm 180 cm tall" is not.
        is_named = any(place < phrase.number or pieces.has(place, "counts") for place in phrase.names)
        is_room = operator in UPPER_BOUNDS and (phrase.is_money or operator == "<=")
        is_budget = phrase.is_money and (operator == "between" or bool(phrase.names))
        return (
            is_named or is_room or is_budget or is_lenient or phrase.is_negated or phrase.is_judged or operator in MOVES
        )
    if stances.is_request(phrase.number):
        is_owned = pieces.any_has((phrase.first - 1, phrase.first - 2), "owner")  # "for my 2009 Ford"
        return bool(operator or phrase.names or phrase.is_money) or not is_owned
    # "These are over 500" is a complaint, while "it's 500 max" sets a limit.
    is_stated = stance != Stance.REMARK or (operator in ("<=", ">=") and not phrase.is_negated)
    return operator in (*BOUNDS, "between") and is_stated


def gratis(stances: Stances, price: str) -> Iterator[Placed]:
    """A price of nothing. The "free" of "free parking" and of "gluten free" is none."""
    pieces = stances.pieces
    for place in pieces.having("gratis"):
        is_first = pieces.has(place - 1, "plain", "stop", "end", "wanting")
        if is_first and not pieces.has(place + 1, "flag") and stances.is_request(place):
            operator = "<=" if negation_before(pieces, place) is None else ">"
            yield place, Amount(pieces.span(place, place), operator, {price: (LEAST_EVIDENCE, 0, 0)}, is_explicit=True)
