"""Finds the kind of thing that a message asks for: "cover" in "a cover for my sofa"."""

from collections.abc import Collection, Iterator

from .catalogue_things import Thing, Things
from .parsing_limits import THING, Change, Limit, Placed, Proposal
from .parsing_pieces import Pieces
from .parsing_stance import Stance, Stances, negation_before

_MOST_MODIFIERS = 4
_MOST_ALTERNATIVES = 8
_MONEY_REACH = 3
# A piece that has no other senses can stand before a noun, and describe it.
_DESCRIBING = {"things", "flag", "low", "high", "digits", "number", "spelt", "names", "counts", "by", "units", "filler"}
_DESCRIBING |= {"everyday", "verb"}


def wanted_things(stances: Stances, things: Things, money: Collection[int], taken: Collection[int]) -> Iterator[Placed]:
    """The first thing that is wanted, and those that are refused or given up, each at the place of its noun.

    Args:
        money: The last piece of each amount, after which "for a desk" names the thing.
        taken: The pieces of amounts and orders, bar the things among them.
    """
    pieces, wanted, place, last = stances.pieces, None, 0, -9
    heads = {at for at in pieces.having("things") if at not in taken}
    # A "sofa bed" is a bed, and a "glass door display cabinet" is a cabinet.
    inner = {
        at
        for at in heads
        if at + 1 in heads or (at + 2 in heads and _describes(pieces, at + 1) and at + 1 not in taken)
    }
    for head in sorted(heads - inner):
        first, found = _noun_phrase(pieces, head, things, taken)
        limit = Limit(THING, "kind", found, pieces.span(first, head))
        lead = first - 1 - pieces.has(first - 1, "determiner", "definite")
        is_asked = (pieces.has(lead, "wanting") and not pieces.has(lead, "part")) or lead in taken
        is_listed = pieces.has(lead, "or") or (pieces.has(lead, "and", "stop") and pieces.is_plural(head))
        has_money = pieces.has(lead - 1, "names") or any(lead - 1 - n in money for n in range(_MONEY_REACH))
        is_paid_for = has_money and pieces.has(lead, "spent_on")
        is_request = stances.is_request(head) or (is_paid_for and stances.of[head] == Stance.PERSONAL)
        if head in stances.waived:
            yield head, Change("drop", limit.span, [THING], things=found)
        elif wanted and lead - last <= 1 and is_listed:
            more = (*wanted.limit.value, *found)[:_MOST_ALTERNATIVES]
            span, last = (wanted.limit.span[0], limit.span[1]), head
            wanted = wanted._replace(limit=wanted.limit._replace(value=more, span=span))
        elif pieces.has(head, "everyday") and first == head and lead == head - 1 and not is_asked:
            continue  # "Right, next a table"
        elif not is_request or (pieces.has(lead, "owner", "example") and not is_asked):
            continue
        elif negation_before(pieces, first) is not None and head + 1 not in taken and head + 2 not in taken:
            # "No leather sofa" leaves a sofa wanted, if nothing else is. "Without drawers" is about a part.
            if first < head and not wanted:
                bare = tuple(Thing(thing.head) for thing in found)
                wanted, place = Proposal(limit._replace(value=bare), is_weak=True), head
            if (first == head or any(thing.modifiers for thing in found)) and not pieces.has(lead, "without"):
                yield head, Proposal(limit._replace(operator="not_kind"))
        elif not wanted or (wanted.is_weak and not pieces.has(lead, "and")):
            is_aside = pieces.has(lead, "preposition", "part") and not is_asked
            if not is_aside or pieces.has(lead, "among") or is_paid_for:
                # "The frame is too low" and "rest unchanged" start no new search.
                is_subject = (
                    lead == head - 1 and not is_asked and not pieces.is_plural(head) and not pieces.senses(head + 1)
                )
                is_weak = is_aside or is_subject or pieces.has(first - 1, "definite")
                wanted, place, last = Proposal(limit, is_weak=is_weak), head, head
    if wanted:
        yield place, wanted


def _describes(pieces: Pieces, place: int) -> bool:
    return pieces[place].senses.keys() <= _DESCRIBING and pieces[place].word[0].isalnum()


def _noun_phrase(pieces: Pieces, head: int, things: Things, taken: Collection[int]) -> tuple[int, tuple[Thing, ...]]:
    """Where the phrase of a noun starts, and the things that it may stand for."""
    first = head
    while first > max(0, head - _MOST_MODIFIERS) and first - 1 not in taken:
        if not _describes(pieces, first - 1):
            break
        first -= 1
    words = " ".join(str(x.senses.get("spelt", x.senses.get("number", x.word))) for x in pieces[first:head])
    meant = tuple(pieces[head].senses["things"])
    found = tuple(x if x.modifiers else things.narrowed(x.head, words) for x in meant)
    return first, found if found == meant else tuple(thing for thing in found if thing.modifiers)
